"""Write what the publisher's libraries make of texts, for reference_test.go.

    pip install 'tokenizers<1' safetensors numpy
    python reference.py MODEL_DIR < texts.jsonl > english.jsonl      # or multilingual.jsonl

MODEL_DIR has the model's whole tokenizer.json and model.safetensors. Each line of
the input is an object with a "text", so the output is an input too.
"""

import json
import sys

import numpy as np
from safetensors import safe_open
from tokenizers import Tokenizer

KEPT_DIMENSIONS = 8


def main(folder: str) -> None:
    tokenizer = Tokenizer.from_file(f"{folder}/tokenizer.json")
    tokenizer.no_padding()
    tokenizer.no_truncation()
    unknown = {tokenizer.token_to_id(name) for name in ("[UNK]", "<unk>")}
    with safe_open(f"{folder}/model.safetensors", "numpy") as weights:
        table = weights.get_tensor("embeddings.word_embeddings.weight")
    for line in sys.stdin:
        text = json.loads(line)["text"]
        ids = [i for i in tokenizer.encode(text, add_special_tokens=False).ids if i not in unknown]
        vector: list[float] = []
        if ids:
            mean = table[ids].mean(axis=0)
            vector = [round(float(x), 4) for x in (mean / np.linalg.norm(mean))[:: len(mean) // KEPT_DIMENSIONS]]
        print(json.dumps({"text": text, "tokens": ids, "vector": vector}, ensure_ascii=False))


if __name__ == "__main__":
    main(sys.argv[1])
