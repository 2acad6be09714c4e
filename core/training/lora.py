"""LoRA through peft, and the adapter's folder."""

import json
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model, get_peft_model_state_dict
from peft.tuners.lora import LoraLayer
from safetensors.torch import save_file

from core.encoders.checkpoints import TRAINING_SETTINGS
from core.encoders.recipe import Recipe
from core.training.plan import Plan
from core.training.trainee import Trainee


def add_lora(trainee: Trainee, plan: Plan) -> Any:
    """Freeze the model and adapt it in place, with α equal to the rank. Returns peft's wrapper."""
    inside = {module for part in trainee.adapted for module in part.modules()}
    names = []
    for name, module in trainee.model.named_modules():
        if isinstance(module, torch.nn.Linear) and module in inside:
            names.append(name)
        # Gradient caching embeds everything twice, and needs the same result both times.
        if isinstance(module, torch.nn.Dropout):
            module.p = 0
    torch.manual_seed(plan.seed)
    settings = LoraConfig(r=plan.rank, lora_alpha=plan.rank, target_modules=names)
    wrapper = get_peft_model(trainee.model, settings).train()
    for module in wrapper.modules():
        if isinstance(module, LoraLayer):
            module.cast_input_dtype_enabled = False  # Autocast would only cast it back.
    return wrapper


def save_adapter(wrapper: Any, recipe: Recipe, strength: float, folder: Path) -> None:
    """In PEFT's format, and beside it the checkpoint and windows that it was trained for."""
    settings = wrapper.peft_config["default"]
    settings.base_model_name_or_path, settings.inference_mode = recipe.checkpoint, True
    settings.save_pretrained(folder)
    weights = get_peft_model_state_dict(wrapper, save_embedding_layers=False)
    weights |= {name: strength * weight for name, weight in weights.items() if "lora_B" in name}
    halved = {name: weight.to("cpu", torch.float16) for name, weight in weights.items()}
    save_file(halved, folder / "adapter_model.safetensors", {"format": "pt"})
    made_for = {"checkpoint": recipe.checkpoint, "window": recipe.window, "stride": recipe.stride}
    (folder / TRAINING_SETTINGS).write_text(json.dumps(made_for) + "\n", encoding="utf-8")
