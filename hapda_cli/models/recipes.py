"""The trainers' settings, and their presets."""

from dataclasses import dataclass

from hapda_cli.models.hub import ROBERTA, SMOLLM


@dataclass(frozen=True, kw_only=True)
class Schedule:
    learning_rate: float
    batch_size: int
    epochs: float
    # Overrides `epochs`.
    steps: int | None = None
    # Validations without improvement before training stops. 0 never stops early, and keeps the last weights.
    patience: int = 0
    validation_share: float = 0.05
    # Warm up, then decay linearly. Otherwise the rate is constant.
    decay: bool = True
    weight_decay: float = 0.01
    # Draw sources more evenly, and crop, mistype and mix texts at random. Otherwise texts are used as given.
    augment: bool = True
    max_tokens: int
    seed: int = 0


@dataclass(frozen=True, kw_only=True)
class PairRecipe(Schedule):
    model: str = SMOLLM
    learning_rate: float = 1e-3
    batch_size: int = 16
    epochs: float = 1.0
    max_tokens: int = 192
    rank: int = 16
    modules: tuple[str, ...] = ("q_proj", "v_proj", "o_proj", "down_proj")
    # Adapt only this many of the last layers; 0 adapts all.
    top_layers: int = 5
    distinct_weight: float = 0.0
    beta: float = 0.1
    lm_weight: float = 1.0
    prompts: bool = False
    pair_unpaired: bool = True
    four_bit: bool = False


@dataclass(frozen=True, kw_only=True)
class ClassifierRecipe(Schedule):
    encoder: str = ROBERTA
    # The causal model behind the probabilistic feature.
    model: str = SMOLLM
    learning_rate: float = 5e-4
    batch_size: int = 32
    epochs: float = 1.5
    max_tokens: int = 256
    # The rank of a LoRA adapter on every linear layer; 0 trains the whole encoder.
    rank: int = 16
    # Keep only this many of the first layers; 0 keeps all.
    layers: int = 6
    # The weight of the loss on each token, beside that on the first token.
    token_loss: float = 1.0
    label_smoothing: float = 0.05
    # The share of batches that are cut to a few sentences.
    short_share: float = 0.0
    # In going on from a classifier: put this many more of the encoder's layers on top, and train those.
    added_layers: int = 0
    # The share of the training texts kept from the encoder, so that the second stage sees its mistakes.
    fusion_share: float = 0.05


PAIR_PRESETS = {
    "default": PairRecipe(),
    "paper": PairRecipe(
        model="EleutherAI/gpt-j-6b",
        four_bit=True,
        learning_rate=5e-5,
        epochs=10,
        patience=2,
        validation_share=0.2,
        decay=False,
        augment=False,
        max_tokens=512,
        modules=("q_proj", "v_proj"),
        top_layers=0,
        distinct_weight=0.3,
        beta=1.0,
        lm_weight=0.0,
        prompts=True,
        pair_unpaired=False,
    ),
}

CLASSIFIER_PRESETS = {
    "default": ClassifierRecipe(),
    "multilingual": ClassifierRecipe(encoder="FacebookAI/xlm-roberta-base", layers=0),
    "paper": ClassifierRecipe(
        encoder="FacebookAI/roberta-large",
        model="meta-llama/Meta-Llama-3-8B-Instruct",
        learning_rate=2e-5,
        batch_size=16,
        epochs=3,
        augment=False,
        max_tokens=512,
        rank=0,
        layers=0,
        token_loss=0.0,
        label_smoothing=0.0,
        fusion_share=0.0,
    ),
}
