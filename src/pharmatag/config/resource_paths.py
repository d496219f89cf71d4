"""The file names in a resource directory, which weak supervision writes and training reads."""

GAZETTEER_FILE = "names.json"
NOISY_TEXT_FILE = "noisy.jsonl"
CONFUSION_FILE = "confusion.json"
CORPUS_VECTORS_FILE = "vectors.safetensors"  # present only for a user's corpus
