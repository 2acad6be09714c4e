"""ColBERT in torch: on a GPU, when the checkpoint is not a BERT, and for training."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModel

from core.encoders import torch_models
from core.encoders.colbert_checkpoint import ColbertCheckpoint, projection_layers


class ColbertModel(torch.nn.Module):
    """On the best device, with the adapter merged. Its parts have the names that adapters know."""

    def __init__(self, checkpoint: ColbertCheckpoint, adapter: Path | None) -> None:
        super().__init__()
        projection = []
        for dense in projection_layers(checkpoint.projection()):
            outputs, inputs = dense.weight.shape
            layer = torch.nn.Linear(inputs, outputs, bias=dense.bias is not None)
            layer.weight.data = torch.from_numpy(dense.weight)
            if dense.bias is not None:
                layer.bias.data = torch.from_numpy(dense.bias)
            projection.append(layer)
        device, dtype = torch_models.best_placement()
        # On a GPU, SDPA may plan a kernel for each new length, which takes eight passages' time.
        attention = "eager" if device.type == "cuda" else None
        self.model = torch_models.read_model(
            AutoModel, checkpoint.folder, dtype=torch.float32, attn_implementation=attention
        )
        self.linear, self.rest = projection[0], torch.nn.Sequential(*projection[1:])
        torch_models.merge_adapter(self, adapter)
        with torch_models.enough_memory():
            self.to(device, dtype)

    def hidden(self, ids: torch.Tensor, attended: Sequence[int]) -> torch.Tensor:
        """(sequences, tokens) ids to the transformer's (sequences, tokens, width) output."""
        mask = torch.arange(ids.shape[1]) < torch.tensor(attended)[:, None]
        device = self.model.device
        output = self.model(input_ids=ids.to(device), attention_mask=mask.long().to(device))
        return output.last_hidden_state

    def project(self, hidden: torch.Tensor) -> torch.Tensor:
        return self.rest(self.linear(hidden)).float()


class TorchRuntime:
    """One unpadded sequence a call, like `BertRuntime`, so a result never depends on a batch."""

    def __init__(self, checkpoint: ColbertCheckpoint, adapter: Path | None) -> None:
        self._colbert = ColbertModel(checkpoint, adapter)

    @torch.inference_mode()
    def run(self, ids: Sequence[int], attended: int | None = None) -> NDArray[np.float32]:
        with torch_models.enough_memory():
            hidden = self._colbert.hidden(torch.tensor([ids]), [attended or len(ids)])
            return self._colbert.project(hidden[0]).cpu().numpy()

    def describe(self) -> str:
        return torch_models.describe_placement(self._colbert.model)
