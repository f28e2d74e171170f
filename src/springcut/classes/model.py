"""Trained classes: the examples that define them, and the classifier on those."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from hashlib import sha256
from numbers import Integral

from springcut.classes.classifier import Classifier, Embedding
from springcut.classes.features import NETWORK, Features
from springcut.classes.frame import Frame
from springcut.core.arrays import Array, Floats, Ints
from springcut.core.caching import cached_property
from springcut.learned.model import Model


def _digest(*arrays: Array) -> str:
    return sha256(b"".join(each.tobytes() for each in arrays)).hexdigest()[:16]


def network_fingerprint() -> str:
    """Return a digest of the weights of the network that features come from."""
    weights = Model.load("auto").weights
    return _digest(*(weights[name][..., :4] for name in sorted(weights)))


@dataclass(frozen=True, eq=False)
class Classes:
    """What `train_classes` or `fit_classes` found, for `segment` and `write_classes`.

    Attributes
    ----------
    ids : ndarray of int, shape (K,)
        The label of each class, ascending.
    names : mapping of int to str
        For any of the ids.
    points, labels, weights : ndarray of shape (N, P), (N,) and (N,)
        Example superpixels as `embedding` places them once they are in `frame`, and the
        index of each one's class.
    network : str
        The fingerprint of the network at the time.
    """

    ids: Ints
    frame: Frame = field(repr=False)
    embedding: Embedding = field(repr=False)
    points: Floats = field(repr=False)
    labels: Ints = field(repr=False)
    weights: Floats = field(repr=False)
    names: Mapping[int, str] = field(default_factory=dict)
    network: str = field(default_factory=network_fingerprint, repr=False)

    @property
    def n_classes(self) -> int:
        """How many there are: fewer than were asked for only in images that plain."""
        return len(self.ids)

    @property
    def fingerprint(self) -> str:
        """A digest that differs between classes that may label an image differently."""
        return _digest(self.ids, self.points, self.labels, self.weights)

    def named(self, names: Mapping[int, str] | None) -> "Classes":
        """Return these classes with names for some or all of their ids."""
        if not isinstance(names, Mapping | None):
            raise ValueError(f"names must map ids to text, got {names!r}")
        for key, name in (names or {}).items():
            if not (isinstance(key, Integral) and isinstance(name, str)):
                raise ValueError(f"names must map ids to text, got {key!r}: {name!r}")
        known = {k: (names or {}).get(k) for k in self.ids.tolist()}
        return replace(self, names={k: name for k, name in known.items() if name})

    def scores(self, features: Features, frame: Frame) -> Floats:
        """Return (N, K) scores for the features of an image, given its own frame."""
        embedding, classifier = self._trained
        return classifier(embedding(self.frame.convert(features, frame)))

    @cached_property
    def _trained(self) -> tuple[Embedding, Classifier]:
        """Train on the examples, less any features of a network that has changed."""
        embedding, points = self.embedding, self.points
        if self.network != network_fingerprint():
            embedding, is_left = embedding.without(NETWORK)
            points = points * is_left
        return embedding, Classifier.fit(points, self.labels, self.weights)


def check_classes(classes: object) -> None:
    """Refuse anything but `Classes`."""
    if not isinstance(classes, Classes):
        raise ValueError(
            "classes must come from train_classes, fit_classes or read_classes, "
            f"got {type(classes).__name__}; for a number of classes, use n_classes"
        )
