from golden_datasets.generator import generate
from golden_datasets.source import DOMAINS, SETS

for name in ("default", "starter", "demo", "demo_chats", *DOMAINS):
    path = SETS / f"{name}.jsonl"
    path.write_text("".join(generate(name)), "utf-8", newline="")
    print(f"Wrote {path}")
