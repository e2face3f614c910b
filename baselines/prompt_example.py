"""Compare the prompt of `changes` with one that shows a filled example, on validation pairs."""

import argparse
import json
from pathlib import Path

from datasets import load_dataset

import editclevr_hf as ec

# No value here, nor the attribute that changes, is in any scene. So the example favours no answer,
# and a model that copies it earns nothing.
EXAMPLE = {
    "object": {
        "size": "medium",
        "color": "pink",
        "material": "glass",
        "shape": "pyramid",
        "pattern": "striped",
    },
    "attribute": "pattern",
    "new_value": "dotted",
}


def with_example(prompt: str) -> str:
    """Put a filled example in the place of the prompt's blank form."""
    [blank_form] = [line for line in prompt.splitlines() if line.startswith('{"changes"')]
    return prompt.replace(
        f":\n{blank_form}",
        ". In another kind of scene, where a striped pyramid became dotted, the reply would be:\n"
        + json.dumps({"changes": [EXAMPLE]}),
    )


def main() -> None:
    """Ask with both prompts, and print both results."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="a built folder, or a Hub id")
    parser.add_argument("--model", default="HuggingFaceTB/SmolVLM2-500M-Video-Instruct")
    parser.add_argument("--pairs", type=int, default=50, help="the first so many of `val`")
    parser.add_argument("--max-new-tokens", type=int, help="default: as in `ask`")
    parser.add_argument("--precision", help="bfloat16 is fast on recent CPUs too")
    parser.add_argument("--work", type=Path, default=Path("runs/prompt_example"))
    options = parser.parse_args()

    rows = load_dataset(options.data, split="val")
    rows = rows.select(range(min(options.pairs, len(rows))))
    # `ask` takes test splits, so the pairs go under another name.
    data = {"tuning": rows.remove_columns("suite")}
    for name, prompt in {"blank": None, "example": with_example}.items():
        result = ec.ask(
            options.model,
            data,
            prompt=prompt,
            output=options.work / f"{Path(options.model).name}-{name}.json",
            max_new_tokens=options.max_new_tokens,
            precision=options.precision,
        )
        print(result, end="\n\n", flush=True)


if __name__ == "__main__":
    main()
