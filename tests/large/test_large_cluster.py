"""A cluster of two worker processes gives the labels of a local run."""

import os
import signal

import dask.array
import numpy as np
import pytest
import tifffile
from click.testing import CliRunner
from distributed import Client, LocalCluster
from large_images import fields

from springcut import large
from springcut.cli import main
from springcut.io import read_labels
from springcut.methods import Auto


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def image():
    return dask.array.from_array(fields((400, 500), 150).compute(), 200)


def solve(image, **options):
    analysis = large.analyse(image, method=Auto(detail=1.5), tile_size=96, **options)
    return analysis.segment(level=0.2)


def count_tasks(client):
    """Return how many tasks each worker has run."""
    return np.array(
        [*client.run(lambda dask_worker: dask_worker.state.executed_count).values()]
    )


def test_the_current_client_does_the_work(cluster, image):
    expected = solve(image).read()
    with Client(cluster) as client:
        before = count_tasks(client)
        labels = solve(image)
        assert (count_tasks(client) > before).all()
        np.testing.assert_array_equal(large.to_dask(labels).compute(), expected)


@pytest.mark.parametrize("options", [(), ("--tiled",), ("--classes", "2")])
def test_the_command_on_a_cluster(cluster, image, tmp_path, monkeypatch, options):
    monkeypatch.chdir(tmp_path)  # The workers stay where they were.
    tifffile.imwrite("a.tif", image[:90, :120].compute())
    tifffile.imwrite("b.tif", image[150:240, :120].compute())
    (tmp_path / "bad.tif").write_text("no image")
    command = ["segment", "a.tif", "b.tif", "bad.tif", *options, "-o"]
    CliRunner().invoke(main, [*command, "here"])
    with Client(cluster, set_as_default=False) as client:
        before = count_tasks(client).sum()
        address = cluster.scheduler_address
        result = CliRunner().invoke(main, [*command, "there", "--scheduler", address])
        assert count_tasks(client).sum() >= before + 2

    assert result.exit_code == 1
    assert result.output.count("Error: bad.tif") == result.output.count("Error") == 1
    for name in "ab":
        here, there = map(read_labels, sorted(tmp_path.glob(f"*here/{name}.labels.*")))
        np.testing.assert_array_equal(here, there)


def test_a_killed_worker_changes_nothing(cluster, image):
    expected, killed = solve(image).read(), []
    with Client(cluster) as client:
        victim = min(client.run(os.getpid).values())

        def kill_midway(stage, done, total):
            if stage == "Finding superpixels" and done == total // 3:
                os.kill(victim, getattr(signal, "SIGKILL", signal.SIGTERM))
                killed.append(victim)

        labels = solve(image, progress=kill_midway).read()

    assert killed == [victim]
    np.testing.assert_array_equal(labels, expected)
