"""Runs ColBERT through torch: on a GPU, or when the checkpoint is not a BERT."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModel

from core.encoders import torch_models
from core.encoders.colbert_checkpoint import ColbertCheckpoint, projection_layers


class TorchRuntime:
    """One unpadded sequence a call, like `BertRuntime`, so a result never depends on a batch."""

    def __init__(self, checkpoint: ColbertCheckpoint, adapter: Path | None) -> None:
        self._projection = []
        for dense in projection_layers(checkpoint.projection()):
            outputs, inputs = dense.weight.shape
            layer = torch.nn.Linear(inputs, outputs, bias=dense.bias is not None)
            layer.weight.data = torch.from_numpy(dense.weight)
            if dense.bias is not None:
                layer.bias.data = torch.from_numpy(dense.bias)
            self._projection.append(layer)
        device, dtype = torch_models.best_placement()
        # On a GPU, SDPA may plan a kernel for each new length, which takes eight passages' time.
        attention = "eager" if device.type == "cuda" else None
        self._model = torch_models.read_model(
            AutoModel, checkpoint.folder, dtype=torch.float32, attn_implementation=attention
        )
        # Under the name that adapters know it by.
        whole = torch.nn.ModuleDict({"linear": self._projection[0]})
        whole.update({"model": self._model, "rest": torch.nn.ModuleList(self._projection[1:])})
        torch_models.merge_adapter(whole, adapter)
        with torch_models.enough_memory():
            whole.to(device, dtype)

    @torch.inference_mode()
    def run(self, ids: Sequence[int], attended: int | None = None) -> NDArray[np.float32]:
        with torch_models.enough_memory():
            tokens = torch.tensor([ids], device=self._model.device)
            mask = torch.ones_like(tokens)
            mask[:, attended or len(ids) :] = 0
            hidden = self._model(input_ids=tokens, attention_mask=mask).last_hidden_state[0]
            for layer in self._projection:
                hidden = layer(hidden)
            return hidden.float().cpu().numpy()

    def describe(self) -> str:
        return torch_models.describe_placement(self._model)
