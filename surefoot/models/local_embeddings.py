"""An embedding model that runs in this process. It needs no key and no server."""

import itertools
import re
import sys
import threading
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from langchain_core.embeddings import Embeddings

from surefoot.errors import InputError, needing_extra
from surefoot.messages import say
from surefoot.text.strings import one_line

DEFAULT_MODEL = "ibm-granite/granite-embedding-311m-multilingual-r2"  # Apache-2.0, 630 MB
MAX_TOKENS = 2048  # of a text; memory grows with its square
BATCH = 16
_IS_E5 = re.compile(r"(?i)\be5-(?!.*instruct)")  # trained with prefixes that only its model card names
_FILES = ["*.json", "*.safetensors", "*.model", "*.txt"]  # no pickle, no code, no second copy of the weights


class LocalEmbeddings(Embeddings):
    """Any sentence-transformers model, by its name on Hugging Face or by its folder. It is loaded on first use."""

    def __init__(self, model: str = DEFAULT_MODEL) -> None:
        with needing_extra("local"):
            if find_spec("sentence_transformers") is None:
                raise ImportError(say("documents.not_installed"))
        folder = Path(model).expanduser()
        self.model = str(folder.resolve()) if folder.is_dir() else model
        self.vector_version = None if model == DEFAULT_MODEL else 2  # 1 cut long texts, and sent no prefix
        self._loaded: Any = None
        self._lock = threading.RLock()  # its tokenizer serves one thread at a time

    def load(self) -> Any:
        with self._lock:
            if self._loaded is None:
                try:
                    self._loaded = _loaded(self.model)
                except Exception as error:  # the hub and the loaders raise many kinds
                    raise InputError(
                        say("documents.no_local_model", model=self.model, cause=one_line(str(error), 160))
                    ) from None
            return self._loaded

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        """A text that is longer than the model reads goes in pieces that fit, and gets their mean."""
        with self._lock:
            model = self.load()
            pieces = [_pieces(text, model) for text in texts]
            flat = [piece for own in pieces for piece in own]
            vectors = model.encode_document(flat, batch_size=BATCH, show_progress_bar=False)
        bounds = itertools.pairwise(itertools.accumulate(map(len, pieces), initial=0))
        return [vectors[start:end].mean(axis=0).tolist() for start, end in bounds]

    def embed_query(self, text: str) -> list[float]:
        with self._lock:
            return list(self.load().encode_query(text, show_progress_bar=False).tolist())


def embeddings_from(given: Embeddings | str | None) -> Embeddings | None:
    """What `embeddings=` names: "local", "local:NAME", "local:FOLDER", or a model's folder alone."""
    if not isinstance(given, str):
        return given
    kind, _, model = given.partition(":")
    if kind.lower() == "local":
        return LocalEmbeddings(model or DEFAULT_MODEL)
    if Path(given, "config.json").expanduser().is_file():
        return LocalEmbeddings(given)
    raise InputError(say("documents.bad_embeddings", given=given))


def _pieces(text: str, model: Any) -> list[str]:
    tokens = model.tokenizer(model.prompts.get("document", "") + text, verbose=False)["input_ids"]
    if len(tokens) <= model.max_seq_length or len(text) < 2:
        return [text]
    middle = len(text) // 2
    middle = text.rfind(" ", middle // 2, middle) + 1 or middle
    return _pieces(text[:middle], model) + _pieces(text[middle:], model)


def _loaded(model: str) -> Any:
    """A model that was downloaded before is loaded without a word to the hub."""
    folder = model if Path(model).is_dir() else _downloaded(model)

    from sentence_transformers import SentenceTransformer
    from transformers.utils import logging

    logging.disable_progress_bar()
    loaded = SentenceTransformer(folder, local_files_only=True, model_kwargs={"dtype": "float32"})
    loaded.max_seq_length = min(loaded.max_seq_length or MAX_TOKENS, MAX_TOKENS)
    if _IS_E5.search(Path(model).name) and not any(loaded.prompts.values()):
        loaded.prompts = {"query": "query: ", "document": "passage: "}
    return loaded


def _downloaded(model: str) -> str:
    from huggingface_hub import snapshot_download

    try:
        folder = str(snapshot_download(model, allow_patterns=_FILES, local_files_only=True))
        if any(Path(folder).glob("*.safetensors")):  # else its download was cut short
            return folder
    except OSError:
        pass
    print(f"Downloading the embedding model {model} from Hugging Face, once.", file=sys.stderr)
    return str(snapshot_download(model, allow_patterns=_FILES))
