"""Every setting of a model and its training."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from taxokg.errors import InputError


class Config(BaseModel):
    """Settings. Those that you leave out come from the preset that `model` names."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    model: str = Field("evidence", description="The preset")
    seed: int = Field(0, ge=0, lt=2**32, description="Seeds every random choice")
    epochs: int | None = Field(None, ge=1, description="Most passes over the edges")
    steps: int | None = Field(None, ge=1, description="Most steps; unset follows from the data")
    time_limit: float | None = Field(None, gt=0, description="Most seconds, loading and saving included")
    device: str = Field("auto", description="The PyTorch device that trains; `auto` is CUDA where there is one")
    memory_limit: float | None = Field(None, gt=0, description="GB that training may plan on; unset is all there is")
    checkpoint_seconds: float = Field(60.0, ge=0, description="Seconds between checkpoints")
    evidence: bool = Field(False, description="Rerank by graph and text evidence, with probabilities and reasons")

    encoder: Literal["auto", "tokens", "ids", "text"] = Field(
        "auto", description="`auto` is tokens where names have text; `text` tunes `text_model`"
    )
    dim: int = Field(256, ge=2, le=8192, multiple_of=2, description="Real numbers in an entity's vector")
    token_dim: int = Field(256, ge=4, le=8192, multiple_of=4, description="Real numbers in a token's vector")
    composition: Literal["mean", "sum", "max", "gru", "transformer"] = Field(
        "mean", description="How tokens make a phrase"
    )
    text_model: str = Field("none", min_length=1, description="A sentence-transformers name or folder, or `none`")
    tuned_layers: int = Field(2, ge=1, description="`text` encoder: the top layers of the text model that are tuned")
    text_pieces: int = Field(48, ge=8, le=128, description="`text` encoder: word pieces read of a label and definition")
    text_learning_rate: float = Field(3e-4, gt=0, le=1e6, description="`text` encoder: the tuned layers' highest rate")
    definition_dropout: float = Field(
        0.25, ge=0, le=1, description="`text` encoder: chance that a step reads a label without its definition"
    )
    phrase_scale: float = Field(0.1, gt=0, description="Standard deviation of the new weights that read phrase vectors")
    phrase_dropout: float = Field(0.1, ge=0, lt=1, description="Dropout on phrase vectors")
    init_scale: float = Field(0.02, gt=0, description="Standard deviation of a new token or id vector")
    unknown_rate: float = Field(
        0.0, ge=0, lt=1, description="Chance that a token or id with one edge trains as unknown; less with more edges"
    )
    token_dropout: float = Field(0.0, ge=0, lt=1, description="The least chance of that, however many edges it has")
    dropout: float = Field(0.0, ge=0, lt=1, description="Dropout on the input of every layer")

    layers: int = Field(0, ge=0, le=8, description="Graph layers")
    layer: Literal["hakegcn", "rgcn", "compgcn"] = Field("hakegcn", description="The kind of graph layer")
    operator: Literal["subtract", "multiply", "correlate"] = Field(
        "subtract", description="How a neighbour and its relation combine"
    )
    aggregation: Literal["mean", "sum", "max"] = Field("mean", description="How an entity's messages combine")
    bases: int = Field(4, ge=1, le=256, description="Basis matrices of an R-GCN layer")
    neighbours: Literal["both", "taxonomy", "facts"] = Field("both", description="The edges that carry messages")
    fanout: int = Field(0, ge=0, description="Most edges into, and out of, an entity that carry messages; 0 is all")
    edge_dropout: float = Field(0.0, ge=0, lt=1, description="Share of edges that carry no message in a step")
    taxonomy_sampling: bool = Field(True, description="Drop facts between taxonomy terms less often")
    hide_batch: bool = Field(True, description="Hide the edges that a step asks about from the graph")

    decoder: str = Field("hake", description="The scoring function, or `ltcag` or `frequency`")
    reciprocal: bool = Field(True, description="Learn each relation's inverse, in place of the exact one")
    identity_start: bool = Field(True, description="Layers start near the identity relation, off the origin")
    polar: bool = Field(True, description="`hake` decoder: map Cartesian pairs to modulus and phase")
    calm_origin: bool = Field(True, description="`hake` decoder: damp the gradient of phases near the origin")
    phase_bound: bool = Field(True, description="`hake` decoder: the phase term is sin(delta), not sin(delta / 2)")
    modulus_weight: float = Field(3.0, gt=0, description="`hake` decoder: first weight of the modulus term")
    phase_weight: float = Field(0.3, gt=0, description="`hake` decoder: first weight of the phase term")
    unit_vectors: bool = Field(False, description="`transe` decoder: scale every vector to length 1")

    loss: Literal["softmax", "self-adversarial", "margin", "softplus"] = Field("softmax", description="The loss")
    margin: float = Field(9.0, ge=0, description="Gamma of the self-adversarial and margin losses")
    temperature: float = Field(1.0, ge=0, description="Alpha of the self-adversarial loss")
    penalty: float = Field(0.0, ge=0, description="Weight of the penalty on the batch's vectors")
    penalty_power: int = Field(3, ge=2, le=3, description="2 is the L2 penalty, 3 is N3")
    negatives: int = Field(256, ge=1, le=2**16, description="Wrong answers that a query is trained against")
    sharing: int = Field(0, ge=0, description="Queries that share their negatives; 0 is the whole batch")
    frequent_share: float = Field(
        0.5, ge=0, lt=1, description="Share of the negatives drawn by frequency, not uniformly"
    )
    self_negative: bool = Field(True, description="A query's anchor is a negative too")
    relation_negative: float = Field(
        0.0, ge=0, description="Weight of the right answer under another relation, as a negative"
    )
    negligible: float = Field(0.0, ge=0, lt=1, description="A negative with less weight than this gets no gradient")
    weigh_rare: bool = Field(False, description="Weigh an edge by the inverse root of its queries' frequency")
    taxonomy_weight: float = Field(1.0, gt=0, description="Weight of an is-a edge in the loss, against a fact's")

    batch: int = Field(1024, ge=1, description="Edges a step, over all workers")
    alternate: bool = Field(False, description="Ask for tails and for heads in separate steps")
    optimizer: Literal["adamw", "adam", "radam", "adagrad", "sgd"] = Field("adamw", description="The optimiser")
    learning_rate: float = Field(0.01, gt=0, le=1e6, description="The highest learning rate")
    layer_rate: float = Field(0.3, gt=0, description="The rate of the layers' matrices, as a share of `learning_rate`")
    weight_decay: float = Field(0.0, ge=0, description="AdamW's decoupled weight decay")
    l2_decay: float = Field(0.0, ge=0, description="The L2 weight decay of Adam and RAdam")
    schedule: Literal["decay", "one-cycle", "constant"] = Field("decay", description="How the rate changes")
    averaging: float = Field(0.0, ge=0, lt=1, description="Keep weights averaged over this last share of the steps")
    patience: int = Field(3, ge=0, description="Validations without gain before training winds down; 0 is never")
    bfloat16: bool = Field(True, description="Train with bfloat16 matrix products where the processor has them")

    pretrain: Literal["none", "metagraph"] = Field("none", description="What to train on first")
    metagraph_ratio: float | None = Field(
        None, gt=0, le=1, description="Clusters per entity; unset leaves about half of the edges"
    )
    metagraph_levels: int = Field(1, ge=1, le=16, description="Metagraphs, each made from the one before")
    pretrain_share: float = Field(0.15, gt=0, lt=1, description="Share of a time limit that pre-training may take")
    pretrain_epochs: int | None = Field(None, ge=1, description="Most passes over each metagraph")
    pretrain_batch: int | None = Field(None, ge=1, description="`batch` on a metagraph, if it differs")
    pretrain_learning_rate: float | None = Field(None, gt=0, le=1e6, description="The same for `learning_rate`")
    pretrain_margin: float | None = Field(None, ge=0, description="The same for `margin`")
    pretrain_temperature: float | None = Field(None, ge=0, description="The same for `temperature`")
    pretrain_penalty: float | None = Field(None, ge=0, description="The same for `penalty`")

    @property
    def is_bi_encoder(self) -> bool:
        """Whether a text model reads an entity in one way as an anchor, and in another as a candidate."""
        return self.encoder == "text" and self.decoder == "cosine" and not self.layers


def checked(settings: dict[str, Any]) -> Config:
    """A Config, or an error that names the setting at fault."""
    try:
        return Config(**settings)
    except ValidationError as error:
        fault = error.errors()[0]
        key = fault["loc"][0]
        if fault["type"] == "extra_forbidden":
            raise InputError(f"There is no setting {key!r}. Choose from: {', '.join(Config.model_fields)}.") from None
        raise InputError(f"Setting {key}={fault['input']}: {fault['msg'].lower()}.") from None
