"""Write glosses.txt.gz: what each token of the multilingual table means in English.

    pip install torch transformers numpy
    python internal/judge/fit/glosses.py      # about seven minutes

Line n is about token n. It has the word of lexicon.txt that the token means, or
SUBJECT for any other English word, or nothing. Only the two models and the English
lexicon are used, so every language is treated alike.
"""

import gzip
import json
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from transformers import AutoModel

Matrix = NDArray[np.float32]

JUDGE = Path(__file__).parent.parent
MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ENGLISH_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
START, END = 0, 2
SUBJECT = "*"
# PLAIN stands for a function word whose kind is in doubt.
PLAIN = "of"

# The cosines that make a gloss, a function word's kind, and a greeting or the like.
# Without the last, particles such as the Japanese "wa" pass for "hello".
LEAST, SURE, SURE_EXPRESSIVE = 0.33, 0.42, 0.55
EXPRESSIVE = {"reply", "thanks", "farewell", "greeting"}
# These classes hold other languages' words too, or serve labels alone.
FOR_LABELS = {"courtesy", "foreign", "filler"}
# As tokens, these are mostly parts of other words.
FRAGMENTS = {"s", "t", "d", "m", "ll", "re", "ve", "u", "ur", "ya", "k", "um"}
FRAGMENTS |= {"uh", "ty", "sup", "yo", "im", "ha", "ah", "aw", "ones", "hes", "pm"}
# A subject is among the commonest English words, and moves the model this far from its mean.
COMMON_WORDS, LEAST_LENGTH = 16000, 2.5


def vocabulary(model: str) -> list:
    return list(json.loads(Path(hf_hub_download(model, "tokenizer.json")).read_bytes())["model"]["vocab"])


def read_lexicon() -> dict[str, set[str]]:
    classes: dict[str, set[str]] = {}
    for line in (JUDGE / "lexicon.txt").read_text(encoding="utf-8").splitlines():
        name, *words = line.split() or ["#"]
        for word in words if name != "#" else []:
            classes.setdefault(word, set()).add(name)
    return classes


def unit(rows: Matrix) -> Matrix:
    return (rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9)).astype(np.float32)


def whiten(rows: Matrix, damping: float) -> Matrix:
    variances, axes = np.linalg.eigh(np.cov(rows[::5].T))
    return unit(rows @ axes / np.sqrt(variances + damping * variances.mean()))


@torch.inference_mode()
def embed(count: int) -> tuple[Matrix, Matrix]:
    """Return each token's row of the table, and the whole model's vector for it as a sentence."""
    model = AutoModel.from_pretrained(MODEL).eval()
    sentences = torch.tensor([[START, token, END] for token in range(count)])
    vectors = [model(input_ids=batch).last_hidden_state.mean(1) for batch in sentences.split(1024)]
    return model.get_input_embeddings().weight[:count].detach().numpy(), torch.cat(vectors).numpy()


def nearest(rows: Matrix, centres: Matrix) -> tuple[NDArray[np.intp], Matrix]:
    places, cosines = [], []
    for part in np.array_split(rows, 25):
        all_cosines = part @ centres.T
        places.append(all_cosines.argmax(1))
        cosines.append(all_cosines.max(1))
    return np.concatenate(places), np.concatenate(cosines)


def cluster(rows: Matrix, seeds: list[int]) -> tuple[NDArray[np.intp], Matrix]:
    """Return each row's nearest seed. Seeds first move toward their translations, which cancels noise."""
    centres = rows[seeds]
    for least in (LEAST, LEAST + 0.05):
        places, cosines = nearest(rows, centres)
        centres = 3 * rows[seeds]
        np.add.at(centres, places[cosines > least], rows[cosines > least])
        centres = unit(centres)
    return nearest(rows, centres)


def choose_seeds(pieces: list[str], lengths: Matrix, lexicon: dict[str, set[str]]) -> dict[str, int]:
    """Return the English words that are one token, each with that token."""
    tokens = {piece: token for token, piece in enumerate(pieces)}
    seeds = {}
    for word, classes in lexicon.items():
        spellings = [word.title()] if word in ("i", "hello") else [word, word.title()]
        known = [tokens["▁" + s] for s in spellings if "▁" + s in tokens]
        if known and classes - FOR_LABELS and word not in FRAGMENTS:
            seeds[word] = known[0]
    for word in vocabulary(ENGLISH_MODEL)[:COMMON_WORDS]:
        token = tokens.get("▁" + word)
        if token and word.isascii() and word.isalpha() and len(word) > 3 and lengths[token] > LEAST_LENGTH:
            seeds.setdefault(word, token)
    return seeds


def gloss(word: str, classes: set[str], cosine: float) -> str:
    if cosine <= LEAST:
        return ""
    if not classes - FOR_LABELS:
        return word if classes and cosine > SURE else SUBJECT
    return word if cosine >= (SURE_EXPRESSIVE if classes & EXPRESSIVE else SURE) else PLAIN


def main() -> None:
    pieces, scores = zip(*vocabulary(MODEL), strict=True)
    table, vectors = embed(len(pieces))
    # The mean weighs each token by the root of its frequency. Special tokens have a score of 0.
    vectors -= np.average(vectors, axis=0, weights=[np.exp(s / 2) if s else 0 for s in scores])
    lexicon = read_lexicon()
    seeds = choose_seeds(list(pieces), np.linalg.norm(vectors, axis=1), lexicon)
    # The table knows rare words better, and the whole model function words.
    rows = np.hstack([0.6**0.5 * whiten(table - table.mean(0), 0.1), 0.4**0.5 * whiten(unit(vectors), 0.5)])
    words = list(seeds)
    places, cosines = cluster(rows, list(seeds.values()))
    lines = [gloss(words[p], lexicon.get(words[p], set()), c) for p, c in zip(places, cosines, strict=True)]
    (JUDGE / "glosses.txt.gz").write_bytes(gzip.compress("\n".join(lines).encode(), mtime=0))


if __name__ == "__main__":
    main()
