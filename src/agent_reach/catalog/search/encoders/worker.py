"""The model's process. Each line of input is a JSON list of texts; each answer is a line of JSON, then the vectors."""

import json
import os
import signal
import sys


def main(source: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # it ends with its input
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # nothing that a library prints can get among the answers
    try:
        from agent_reach.catalog.search.encoders.model import EmbeddingModel

        model = EmbeddingModel(source)
        for line in sys.stdin.buffer:
            vectors = b"".join(model.embed(text).tobytes() for text in json.loads(line))
            answers.write(json.dumps({"identity": model.identity, "size": len(vectors)}).encode() + b"\n" + vectors)
            answers.flush()
    except BrokenPipeError:
        os._exit(0)
    except Exception as error:  # downloads and runtimes fail in many ways, and all mean the same to the gateway
        reason = str(error).strip().partition("\n")[0][:300] or type(error).__name__
        answers.write(json.dumps({"error": reason}).encode() + b"\n")
        answers.flush()


if __name__ == "__main__":
    main(sys.argv[1])
