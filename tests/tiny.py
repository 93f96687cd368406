"""Made-up texts in two styles that stand for the two labels, and models small enough to build in a moment."""

from random import Random

from hapda_cli.records import Document

_JOINERS = ["the", "of", "and", "to", "in", "that", "with", "for", "was", "it"]
_HUMAN = "kettle rain porch dog bus uncle mud toast fence shed coat pond bread gate lamp boots"
_MACHINE = "tapestry robust leverage holistic pivotal foster nuanced realm synergy dynamic crucial vibrant"


def _text(style, seed, words):
    vocabulary = style.split()
    random = Random(f"{vocabulary[0]} {seed}")
    remaining, sentences = words or random.randint(60, 140), []
    while remaining > 0:
        length = remaining if remaining < 18 else random.randint(8, 12)
        sentence = [random.choice(vocabulary if place % 2 else _JOINERS) for place in range(length)]
        sentences.append(" ".join(sentence).capitalize() + ".")
        remaining -= length
    return " ".join(sentences)


def human(seed, words=None):
    return _text(_HUMAN, seed, words)


def machine(seed, words=None):
    return _text(_MACHINE, seed, words)


def labelled(pairs, first=0):
    return [
        Document(f"{seed}/{label}", write(seed), "made-up", label, str(seed), {"pair": str(seed)})
        for seed in range(first, first + pairs)
        for label, write in (("human", human), ("machine", machine))
    ]


def tokenizer(size=400):
    from tokenizers import ByteLevelBPETokenizer
    from transformers import PreTrainedTokenizerFast

    backend = ByteLevelBPETokenizer()
    special = {"bos_token": "<|endoftext|>", "pad_token": "<pad>", "cls_token": "<s>", "sep_token": "</s>"}
    texts = [document.text for document in labelled(10)]
    backend.train_from_iterator(texts, size, show_progress=False, special_tokens=list(special.values()))
    return PreTrainedTokenizerFast(tokenizer_object=backend._tokenizer, eos_token="<|endoftext|>", **special)


def causal_model(kind="llama", seed=0, vocab_size=400, **options):
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM

    shape = {
        "hidden_size": 32,
        "num_hidden_layers": 3,
        "num_attention_heads": 4,
        "max_position_embeddings": 128,
    }
    if kind not in ("gpt2", "gptj", "bloom", "opt", "gpt_neo", "falcon"):
        shape |= {"intermediate_size": 64, "num_key_value_heads": 2}
    tokens = {"vocab_size": vocab_size, "bos_token_id": 0, "eos_token_id": 0, "pad_token_id": 1}
    torch.manual_seed(seed)
    config = AutoConfig.for_model(kind, **{"initializer_range": 0.2, **shape, **tokens, **options})
    return AutoModelForCausalLM.from_config(config).eval()


def save(folder, model, its_tokenizer):
    model.save_pretrained(folder)
    its_tokenizer.save_pretrained(folder)
    return str(folder)


def save_models(folder):
    import torch
    from transformers import RobertaConfig, RobertaModel

    shared = tokenizer()
    torch.manual_seed(0)
    shape = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 4, "intermediate_size": 64}
    encoder = RobertaModel(RobertaConfig(vocab_size=400, initializer_range=0.1, **shape))
    return {
        "base": save(folder / "base", causal_model(seed=0), shared),
        "second": save(folder / "second", causal_model(seed=1), shared),
        "other": save(folder / "other", causal_model("gpt2", seed=2), tokenizer(300)),
        "encoder": save(folder / "encoder", encoder, shared),
    }
