"""examples/t5: three jobs of the t5x recipe, on the real t5-small."""

import pytest
from workloads import pretrained, read_lines, run_script


def word_f1(predictions, examples):
    right = words = 0
    for prediction, example in zip(predictions, examples, strict=True):
        ours, theirs = prediction.split(), example["targets"].split()
        right += sum(min(ours.count(word), theirs.count(word)) for word in set(ours))
        words += len(ours) + len(theirs)
    return 2 * right / words


def baseline(examples):
    """A capital at the start and a full stop at the end."""
    return word_f1([example["inputs"].capitalize() + "." for example in examples], examples)


@pytest.mark.timeout(900)
def test_it_trains_evaluates_and_infers(shunter):
    run_script(shunter, "t5", pretrained("t5-small"))
    [run] = shunter.bucket("t5-runs").iterdir()
    assert "TRAIN_STEPS = 50" in (run / "train/config.gin").read_text()

    validation = read_lines(run / "data/punctuation/validation.jsonl")
    [metrics] = read_lines(run / "eval/inference_eval/punctuation-metrics.jsonl")
    test = read_lines(run / "data/punctuation/test.jsonl")
    predictions = [row["prediction"] for row in read_lines(run / "infer/punctuation-predict.jsonl")]
    for score, examples in ((metrics["word_f1"], validation), (word_f1(predictions, test), test)):
        print(f"word F1 {score} on {len(examples)} sentences, baseline {baseline(examples)}")
        assert score > baseline(examples) + 0.03
