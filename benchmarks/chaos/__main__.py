import argparse
import sys
from dataclasses import replace

from benchmarks.chaos.rig import Scenario, open_rig
from config.embedded.process import ServerError

SCENARIOS = {
    "direct": Scenario("smtp", "telnyx", hosts=1, pooled=False, intents=100_000, faults=50),
    "pooled": Scenario("resend", "twilio", hosts=2, pooled=True, intents=100_000, faults=50),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.chaos")
    parser.add_argument(
        "scenario",
        choices=SCENARIOS,
        help="direct: SMTP and Telnyx on one host. pooled: Resend and Twilio, two hosts, PgBouncer.",
    )
    parser.add_argument("--seed", type=int, help="chooses the faults and their order (default: 1)")
    parser.add_argument("--intents", type=int)
    parser.add_argument("--faults", type=int)
    parser.add_argument("--hosts", type=int)
    parser.add_argument("--lease", type=float, help="seconds (default: the app's own)")
    parser.add_argument("--gap", type=float, help="seconds from one fault to the next (default: 4)")
    given = {name: value for name, value in vars(parser.parse_args()).items() if value is not None}
    scenario = replace(SCENARIOS[given.pop("scenario")], **given)
    print(scenario, flush=True)
    with open_rig(scenario) as rig:
        from benchmarks.chaos import run  # needs the models

        broken = run.play(rig)
    if broken:
        sys.exit("\n".join(["BROKEN PROMISES:", *broken]))
    print("Every promise held.")


if __name__ == "__main__":
    try:
        main()
    except ServerError as error:
        sys.exit(str(error))
