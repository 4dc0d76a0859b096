"""Decoders: each builds a query from an entity and a relation, and names the measure that meets it with candidates."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from taxokg.config import Config
from taxokg.kernels.measures import DOT, L1, MODULI, SINES, compare

_ORIGIN = 1e-6


def multiply(first: Tensor, second: Tensor, conjugate: bool = False) -> Tensor:
    """The complex product of vectors held as (real half, imaginary half), optionally with `second` conjugated."""
    (a, b), (c, d) = first.chunk(2, -1), second.chunk(2, -1)
    sign = -1 if conjugate else 1
    return torch.cat([torch.addcmul(a * c, b, d, value=-sign), torch.addcmul(b * c, a, d, value=sign)], -1)


def to_polar(vectors: Tensor) -> tuple[Tensor, Tensor]:
    """Equation 7, with each phase as (cos, sin) so that no trigonometry is needed. The origin has phase 0."""
    x, y = vectors.chunk(2, -1)
    with torch.no_grad():
        nudge = (_ORIGIN - x.abs() - y.abs()).sign_().clamp_(min=0).mul_(2 * _ORIGIN)
    x = x + nudge
    modulus = torch.addcmul(x * x, y, y).sqrt()
    return modulus, torch.cat([x / modulus, y / modulus], -1)


def _halves(first: float, second: float, width: int) -> Tensor:
    return torch.tensor([first, second], dtype=torch.float32).repeat_interleave(width // 2)


class Decoder(nn.Module):
    """A subclass sets `measure` and defines `query`. A higher score is better."""

    measure: int
    relation_parts = 1  # a relation's vector is this many times as long as an entity's

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config

    def entities(self, vectors: Tensor) -> Tensor:
        """Entity vectors in the form that is compared, worked out once an entity. Rows are the last axis but one."""
        return vectors

    def relations(self, vectors: Tensor) -> Tensor:
        """The same for relation vectors."""
        return vectors

    def query(self, entity: Tensor, relation: Tensor, inverse: bool) -> Tensor:
        """What the tail of (entity, relation, ?) should be like or, if `inverse`, the head of (?, relation, entity)."""
        raise NotImplementedError

    def score(self, query: Tensor, candidates: Tensor, index: Tensor) -> Tensor:
        """`index` picks each query's candidates, as in `compare`."""
        values = compare(self.measure, query, candidates, index)
        return values if self.measure == DOT else -values

    def identity(self) -> Tensor:
        """The relation vector that leaves an entity as it is. Relation vectors from a layer start near it."""
        return torch.zeros(self.config.dim)

    def entity_start(self) -> float:
        """The value that entity vectors from a layer start near."""
        return 0

    def sizes(self, vectors: Tensor) -> Tensor:
        """For the N3 penalty: the size of the number that each value is, or is a part of."""
        return vectors.abs()


class TransE(Decoder):
    measure = L1

    def entities(self, vectors: Tensor) -> Tensor:
        return functional.normalize(vectors, dim=-1) if self.config.unit_vectors else vectors

    relations = entities

    def query(self, entity: Tensor, relation: Tensor, inverse: bool) -> Tensor:
        return entity - relation if inverse else entity + relation


class DistMult(Decoder):
    measure = DOT

    def query(self, entity: Tensor, relation: Tensor, inverse: bool) -> Tensor:
        return entity * relation

    def identity(self) -> Tensor:
        return torch.ones(self.config.dim)


class ComplEx(Decoder):
    measure = DOT

    def query(self, entity: Tensor, relation: Tensor, inverse: bool) -> Tensor:
        return multiply(entity, relation, conjugate=inverse)

    def identity(self) -> Tensor:
        return _halves(1, 0, self.config.dim)

    def sizes(self, vectors: Tensor) -> Tensor:
        x, y = vectors.chunk(2, -1)
        return torch.addcmul(x * x, y, y).sqrt_().repeat(1, 2)


class HolE(Decoder):
    """r . (h correlated with t) is t . (h convolved with r), and h . (r correlated with t)."""

    measure = DOT

    def relations(self, vectors: Tensor) -> Tensor:
        return torch.fft.rfft(vectors, norm="ortho")

    def query(self, entity: Tensor, relation: Tensor, inverse: bool) -> Tensor:
        return torch.fft.irfft(torch.fft.rfft(entity) * (relation.conj() if inverse else relation), entity.shape[-1])

    def identity(self) -> Tensor:
        return torch.eye(1, self.config.dim)[0] * self.config.dim**0.5


class RotatE(ComplEx):
    measure = MODULI

    def relations(self, vectors: Tensor) -> Tensor:
        return to_polar(vectors)[1]


class Hake(Decoder):
    """Equations 8 to 10. Without `polar` and `phase_bound` it is HAKE (Zhang et al. 2020).

    The modulus term is |scale * candidate - target|, which is a dot product of (scale^2, -2 scale target) with
    (candidate^2, candidate), plus |target|^2. The scale is 1 for tails, and the relation's modulus for heads.
    """

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.log_weights = nn.Parameter(torch.tensor([config.modulus_weight, config.phase_weight]).log())

    def entities(self, vectors: Tensor) -> Tensor:
        if self.config.polar:
            modulus, phase = to_polar(vectors)
            if self.config.calm_origin and phase.requires_grad:
                # A phase's gradient grows as 1 / modulus, so the few pairs near the origin would drown the rest.
                calm = (modulus.detach() / modulus.detach().mean()).clamp_(max=1).square_().repeat(1, 2)
                phase.register_hook(calm.mul)
        else:
            half_turns, modulus = vectors.chunk(2, -1)
            angle = half_turns * math.pi
            phase = torch.cat([angle.cos(), angle.sin()], -1)
        return torch.stack([torch.cat([modulus.square(), modulus], -1), phase])

    relations = entities

    def identity(self) -> Tensor:
        return _halves(1, 0, self.config.dim) if self.config.polar else _halves(0, 1, self.config.dim)

    def entity_start(self) -> float:
        """Around the origin phases are random and the loss is rough. Away from it they move smoothly."""
        return 1 if self.config.polar else 0

    def query(self, entity: Tensor, relation: Tensor, inverse: bool) -> Tensor:
        (moduli, phase), (relation_moduli, turn) = entity, relation
        modulus, stretch = moduli.chunk(2, -1)[1], relation_moduli.chunk(2, -1)[1]
        scale, target = (stretch, modulus) if inverse else (torch.ones_like(modulus), modulus * stretch)
        offset = target.square().sum(-1, keepdim=True)
        return torch.cat([scale.square(), -2 * scale * target, multiply(phase, turn, conjugate=inverse), offset], -1)

    def score(self, query: Tensor, candidates: Tensor, index: Tensor) -> Tensor:
        moduli, phases = candidates
        modulus_query, phase_query, offset = query.split([moduli.shape[-1], phases.shape[-1], 1], -1)
        with torch.autocast("cpu", enabled=False):  # the terms nearly cancel, so they need float32
            modulus = (compare(DOT, modulus_query, moduli, index) + offset).clamp(min=_ORIGIN).sqrt()
        # |sin(delta / 2)| is half the chord between two unit vectors.
        measure, factor = (SINES, 1.0) if self.config.phase_bound else (MODULI, 0.5)
        modulus_weight, phase_weight = self.log_weights.exp()
        return -modulus_weight * modulus - factor * phase_weight * compare(measure, phase_query, phases, index)


class Cosine(Decoder):
    """The cosine between a candidate and the anchor, once the relation has scaled and shifted each of its values.

    It is trained as a retrieval model is: on the batch's other answers, and on one hard negative a query.
    """

    measure, relation_parts = DOT, 2
    scale = 20.0

    def entities(self, vectors: Tensor) -> Tensor:
        return functional.normalize(vectors, dim=-1)

    def query(self, entity: Tensor, relation: Tensor, inverse: bool) -> Tensor:
        stretch, shift = relation.chunk(2, -1)
        change = entity * stretch * self.config.dim**0.5 + shift  # both parts then have a like effect
        return functional.normalize(entity - change if inverse else entity + change, dim=-1)

    def score(self, query: Tensor, candidates: Tensor, index: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=False):  # the scale would magnify bfloat16's rounding
            return self.scale * compare(DOT, query, candidates, index)

    def identity(self) -> Tensor:
        return torch.zeros(2 * self.config.dim)


DECODERS: dict[str, type[Decoder]] = {
    "transe": TransE,
    "distmult": DistMult,
    "complex": ComplEx,
    "hole": HolE,
    "rotate": RotatE,
    "hake": Hake,
    "cosine": Cosine,
}
