"""A tiny random model of each visual family, made offline with the real image processor."""

from collections.abc import Callable
from typing import Any

import torch
import transformers
from PIL.Image import Resampling
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from benchmarks.gpu_models import TINY, random_colqwen

LANGUAGE = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2}
LANGUAGE |= {"num_attention_heads": 4, "pad_token_id": 256}
SIGLIP = {"model_type": "siglip_vision_model", "image_size": 64, "num_hidden_layers": 2}
SIGLIP |= {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}
# As colpali-engine framed a question when it trained the checkpoints (0.3.4 to 0.3.9, and 0.3.13
# for ColModernVBERT). Its present release has dropped the prefix and the newline.
QUERY_FORMS = {
    "qwen2_vl": "Query: {}" + "<|endoftext|>" * 10,
    "qwen2_5_vl": "Query: {}" + "<|endoftext|>" * 10,
    "paligemma": "Query: {}" + "<pad>" * 10 + "\n",
    "modernvbert": "{}" + "<end_of_utterance>" * 10,
}


def tiny_colqwen2() -> tuple[Any, Any]:
    return random_colqwen(TINY, "cpu", torch.float32)


def tiny_colqwen2_5() -> tuple[Any, Any]:
    older, processor = tiny_colqwen2()
    tokens = ("image_token_id", "vision_start_token_id", "vision_end_token_id")
    vlm = {name: getattr(older.vlm.config, name) for name in tokens}
    text = older.vlm.config.text_config.to_dict() | {"model_type": "qwen2_5_vl_text"}
    vision = {"depth": 2, "hidden_size": 32, "intermediate_size": 64, "num_heads": 2}
    vision |= {"out_hidden_size": 64, "window_size": 56, "tokens_per_second": 2}
    vlm |= {"text_config": text, "vision_config": vision | {"fullatt_block_indexes": [1]}}
    return _random(transformers.ColQwen2ForRetrieval, model_type="qwen2_5_vl", **vlm), processor


def tiny_colpali() -> tuple[Any, Any]:
    tokenizer = _byte_tokenizer(pad_token="<pad>", bos_token="<bos>", eos_token="<eos>")
    images = transformers.SiglipImageProcessor(size={"height": 64, "width": 64})
    images.image_seq_length = 16
    processor = transformers.ColPaliProcessor(images, tokenizer, query_prefix="Query: ")
    gemma = {"model_type": "gemma", "num_key_value_heads": 1, "head_dim": 16}
    model = _random(
        transformers.ColPaliForRetrieval,
        model_type="paligemma",
        text_config=LANGUAGE | gemma | {"vocab_size": len(tokenizer)},
        vision_config=SIGLIP | {"patch_size": 16, "vision_use_head": False},
        projection_dim=64,
        image_token_index=processor.image_token_id,
    )
    return model, processor


def tiny_colmodernvbert() -> tuple[Any, Any]:
    tokenizer = _byte_tokenizer(pad_token="[PAD]", cls_token="[CLS]", sep_token="[SEP]")
    tiles = [f"<row_{row}_col_{column}>" for row in (1, 2, 3) for column in (1, 2, 3)]
    tokenizer.add_tokens(["<global-img>", *tiles], special_tokens=True)
    start, end = tokenizer.cls_token_id, tokenizer.sep_token_id
    tokenizer.backend_tokenizer.post_processor = processors.BertProcessing(
        ("[SEP]", end), ("[CLS]", start)
    )
    # The default, Lanczos, is silently bicubic under a peer's older torchvision.
    images = transformers.Idefics3ImageProcessor(
        size={"longest_edge": 192}, max_image_size={"longest_edge": 64}, resample=Resampling.BICUBIC
    )
    processor = transformers.ColModernVBertProcessor(images, tokenizer, image_seq_len=4)
    bert = {"model_type": "modernbert", "vocab_size": len(tokenizer), "local_attention": 16}
    bert |= {"cls_token_id": start, "bos_token_id": start, "sep_token_id": end, "eos_token_id": end}
    model = _random(
        transformers.ColModernVBertForRetrieval,
        model_type="modernvbert",
        text_config=LANGUAGE | bert,
        vision_config=SIGLIP | {"patch_size": 8},
        image_token_id=processor.image_token_id,
    )
    return model, processor


# Each gives transformers' retriever and its processor.
TINY_MODELS: dict[str, Callable[[], tuple[Any, Any]]] = {
    "qwen2_vl": tiny_colqwen2,
    "qwen2_5_vl": tiny_colqwen2_5,
    "paligemma": tiny_colpali,
    "modernvbert": tiny_colmodernvbert,
}


def roughen(model: Any) -> None:
    """As initialised, attention is almost even and biases are zero, which would hide mistakes."""
    for weight in model.parameters():
        weight.data += 0.1 * torch.randn_like(weight)


def _byte_tokenizer(**special: str) -> Any:
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    vocabulary = {piece: number for number, piece in enumerate([*alphabet, *special.values()])}
    tokenizer = Tokenizer(models.BPE(vocabulary, merges=[]))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    return transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, **special)


def _random(retriever: Any, **vlm: object) -> Any:
    torch.manual_seed(0)
    return retriever(retriever.config_class(vlm_config=vlm)).eval()
