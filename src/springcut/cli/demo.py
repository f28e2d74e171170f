"""`springcut demo`: results to look at, with no input and no download."""

from pathlib import Path

import click


@click.command(short_help="Segment a few sample images.")
@click.option(
    "-o",
    "--output",
    default="springcut-demo",
    show_default=True,
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="The folder for the samples and their results.",
)
def demo(output: Path) -> None:
    """Segment scikit-image's public-domain samples and a mosaic of textures."""
    from springcut.cli.batch import Batch
    from springcut.cli.items import Inputs
    from springcut.cli.samples import write_samples
    from springcut.cli.settings import Settings

    samples = write_samples(output / "samples")
    Batch(
        inputs=Inputs(paths=samples),
        output=output,
        settings=Settings(),
        save=("labels", "overlay", "html"),
    ).run()
    page = (output / f"{samples[0].stem}.html").resolve()
    click.echo(f"Open {page.as_uri()} and move the slider.")
    click.echo("Then try your own: springcut segment photo.jpg -o out")
