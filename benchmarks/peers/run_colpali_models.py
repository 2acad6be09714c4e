"""colpali-engine's side of `benchmarks.parity`: its own checkpoints, and its vectors from them.

python run_colpali_models.py FOLDER
"""

import json
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from colpali_engine import models
from peft import LoraConfig, get_peft_model
from PIL import Image
from transformers import AutoConfig, AutoImageProcessor, AutoTokenizer, Qwen2VLVideoProcessor

# The layers that its training adapts.
DECODER = r"(?!.*(visual|vision_tower)).*\.(q|k|v|o|up|down|gate)_proj|custom_text_proj"
ENCODER = r".*text_model.*\.(Wqkv|Wo|Wi)|custom_text_proj"
FAMILIES = {
    "qwen2_vl": (models.ColQwen2, models.ColQwen2Processor, DECODER),
    "qwen2_5_vl": (models.ColQwen2_5, models.ColQwen2_5_Processor, DECODER),
    "paligemma": (models.ColPali, models.ColPaliProcessor, DECODER),
    "modernvbert": (models.ColModernVBert, models.ColModernVBertProcessor, ENCODER),
}


@torch.inference_mode()
def encode(folder: Path, pages: Sequence[Image.Image], questions: list[str]) -> None:
    """Writes `base`, `adapter` and `merged` checkpoints, and the adapted model's vectors."""
    model_class, processor_class, targets = FAMILIES[folder.name]
    plan = json.loads((folder / "plan.json").read_bytes())
    # Left to choose, an older torchvision gives way to Pillow, which rounds pixels differently.
    images = AutoImageProcessor.from_pretrained(folder / "parts", backend="torchvision")
    parts = [images, AutoTokenizer.from_pretrained(folder / "parts")]
    if folder.name.startswith("qwen"):
        parts[1].add_tokens(["<|video_pad|>"], special_tokens=True)
        parts.append(Qwen2VLVideoProcessor())
    processor = processor_class(*parts, **plan["processor"])
    # ColPali was trained with one <bos>, and transformers has since begun to add a second.
    processor.visual_prompt_prefix = processor.visual_prompt_prefix.replace("<bos>", "")
    model = model_class(AutoConfig.from_pretrained(folder / "parts")).eval()
    for weight in model.parameters():
        weight += 0.1 * torch.randn_like(weight)
    model.save_pretrained(folder / "base")
    model.name_or_path = str(folder / "base")
    lora = LoraConfig(r=4, lora_alpha=4, target_modules=targets, init_lora_weights=False)
    adapted = get_peft_model(model, lora)
    adapted.save_pretrained(folder / "adapter", save_embedding_layers=False)

    # Padded batches, as its users run it.
    shown = processor.process_images(pages)
    is_patch = shown["input_ids"] == processor.image_token_id
    asked = processor.process_texts([plan["query"].format(text) for text in questions])
    if folder.name == "paligemma":
        # Without these, transformers now reads a padded question causally, unlike in training.
        asked["token_type_ids"] = torch.zeros_like(asked["input_ids"])
    vectors = [own[kept] for own, kept in zip(adapted(**shown), is_patch, strict=True)]
    is_token = asked["attention_mask"].bool()
    vectors += [own[kept] for own, kept in zip(adapted(**asked), is_token, strict=True)]
    np.savez(folder / "vectors.npz", *(own.numpy() for own in vectors))

    adapted.merge_and_unload().save_pretrained(folder / "merged")
    for form in ("adapter", "merged"):
        processor.save_pretrained(folder / form)


if __name__ == "__main__":
    work = Path(sys.argv[1])
    torch.manual_seed(0)
    images = [Image.open(file) for file in sorted(work.glob("*.png"))]
    for family in FAMILIES:
        encode(work / family, images, json.loads((work / "questions.json").read_bytes()))
