"""The kinds of model that read page images, and what is known of each without loading it."""

from dataclasses import dataclass
from typing import Any

from core.errors import CmdrError


@dataclass(frozen=True)
class Family:
    """Checkpoints that share an architecture.

    Attributes:
        checkpoint: the one to suggest.
        backbone: where its `Backbone` class is, since importing one loads torch.
        longest_window: how many of the largest pages the language model has positions for.
        vision_work, language_work: teraflops for a letter page, calculated from the layer sizes.
    """

    name: str
    checkpoint: str
    backbone: str
    longest_window: int
    vision_work: float
    language_work: float


COLQWEN2 = Family(
    "ColQwen2", "vidore/colqwen2-v1.0-hf", "core.encoders.colqwen:ColQwen", 42, 5.5, 2.1
)
COLQWEN2_5 = Family(
    "ColQwen2.5", "vidore/colqwen2.5-v0.2", "core.encoders.colqwen:ColQwen", 42, 4.2, 4.4
)
COLPALI = Family("ColPali", "vidore/colpali-v1.3-hf", "core.encoders.colpali:ColPali", 7, 1.0, 4.3)
COLMODERNVBERT = Family(
    "ColModernVBERT",
    "ModernVBERT/colmodernvbert-merged",
    "core.encoders.colmodernvbert:ColModernVBert",
    7,
    3.6,
    0.4,
)
# By the `model_type` of the vision-language model inside.
FAMILIES = {
    "qwen2_vl": COLQWEN2,
    "qwen2_5_vl": COLQWEN2_5,
    "paligemma": COLPALI,
    "modernvbert": COLMODERNVBERT,
}


def family_of(checkpoint: str, settings: dict[str, Any]) -> Family | None:
    """From a `config.json` in transformers' format or colpali-engine's. None for a text model."""
    vlm = settings.get("vlm_config", settings)
    if vlm is settings and "vision_config" not in settings:
        return None
    architecture = (settings.get("architectures") or [settings.get("model_type")])[0]
    family = FAMILIES.get(vlm.get("model_type"))
    if family is None or str(architecture).endswith("ForConditionalGeneration"):
        choices = ", ".join(f"{each.name} ({each.checkpoint})" for each in FAMILIES.values())
        raise CmdrError(
            f"{checkpoint} is a {architecture} model, but page images need one of {choices}."
        )
    return family
