#!/usr/bin/env bash
# Build the wheel, and run the main job from it outside the checkout, with the libraries of .venv.
set -euo pipefail
python="$PWD/.venv/bin/python"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"$python" -m pip wheel --quiet --no-deps --wheel-dir "$scratch" .
"$python" -m pip install --quiet --no-deps --target "$scratch/site" "$scratch"/taxokg-*.whl
cd "$scratch"
export PYTHONPATH="$scratch/site"
"$python" -c 'import sys, taxokg; assert taxokg.__file__.startswith(sys.argv[1]), taxokg.__file__' "$scratch"
head -n 500 site/taxokg/demo/wordnet.tsv >edges.tsv
site/bin/taxokg train edges.tsv -o model --epochs 2 --set text_model=none
site/bin/taxokg classify model "ghost orchid" --top 3
diff --recursive "$OLDPWD/src/taxokg/review/server/page" site/taxokg/review/server/page
"$python" - <<'PYTHON'
from fastapi.testclient import TestClient

from taxokg.review.server import create_app

client = TestClient(create_app("model"), base_url="http://localhost")
for path in ("/", "/app.js", "/api/quality", "/api/classify?term=ghost+orchid"):
    client.get(path).raise_for_status()
PYTHON
