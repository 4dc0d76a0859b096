#!/usr/bin/env bash
# Run the main job with the lowest version of each dependency that pyproject.toml allows.
# If $PYTHON has PyTorch already, that one is used, since it is large; else its CPU build is installed.
set -euo pipefail
project=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"${PYTHON:-python3}" -m venv --system-site-packages "$scratch/venv"
export PATH="$scratch/venv/bin:$PATH"
cd "$scratch"

python - "$project/pyproject.toml" >lowest.txt <<'PYTHON'
import sys, tomllib

with open(sys.argv[1], "rb") as file:
    print(*(line.replace(">=", "==") for line in tomllib.load(file)["project"]["dependencies"]), sep="\n")
PYTHON
python -c 'import torch' 2>/dev/null ||
  pip install --quiet --index-url https://download.pytorch.org/whl/cpu "$(grep '^torch==' lowest.txt)"
pip install --quiet --no-compile --requirement <(grep --invert-match '^torch==' lowest.txt) httpx
pip install --quiet --no-deps "$project"
python -c 'import torch; print("PyTorch", torch.__version__)'

head -n 600 "$project/src/taxokg/demo/wordnet.tsv" >edges.tsv
printf 'label,definition\nghost orchid,a leafless orchid\nzinc ore,\n' >requests.csv
taxokg train edges.tsv -o model --set encoder=text --set steps=5
taxokg complete model --terms requests.csv -o placed.xlsx
taxokg update model placed.xlsx
taxokg export model --with-kb -o reviewed.ttl
taxokg train reviewed.ttl -o baseline --model transe --set encoder=ids --epochs 2
python - <<'PYTHON'
from fastapi.testclient import TestClient
from sentence_transformers import SentenceTransformer  # which reads the text models that are not a plain BERT

from taxokg.review.server import create_app
from taxokg.text.encoder import ENGLISH_MODEL

SentenceTransformer(ENGLISH_MODEL).encode(["otter"])
TestClient(create_app("model"), base_url="http://localhost").get("/api/classify?term=otter").raise_for_status()
PYTHON
