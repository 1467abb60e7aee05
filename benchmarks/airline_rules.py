"""Rules from an airline's policy, tried on recorded runs: python -m benchmarks.airline_rules RUNS

They were chosen on the tasks with an even number, and are measured on the others. This is a tools file too:
surefoot rules try RUNS/tau_airline.jsonl --tools benchmarks/airline_rules.py
"""

import argparse
import json
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks.common import print_table, read_lines
from surefoot import Reject, Requires, ToolPolicy, try_rules

TODAY, A_DAY_AGO = "2024-05-15", "2024-05-14T15:00:00"  # the policy says what time it is
LOOKUPS = (
    "get_reservation_details",
    "get_user_details",
    "get_flight_status",
    "list_all_airports",
    "calculate",
    "think",
)
CABINS, LEVELS = ("basic_economy", "economy", "business"), ("regular", "silver", "gold")
SEARCHES = ("search_direct_flight", "search_onestop_flight")


def of_the_reservation(check, message):
    return Requires("get_reservation_details", same=["reservation_id"], check=check, message=message)


def may_be_cancelled(reservation, args):
    is_new = reservation["created_at"] >= A_DAY_AGO
    return is_new or reservation["cabin"] == "business" or reservation["insurance"] == "yes"


def is_not_flown(reservation, args):
    return all(flight["date"] >= TODAY for flight in reservation["flights"])


def keeps_basic_economy_flights(reservation, args):
    old, new = (
        {(flight["flight_number"], flight["date"]) for flight in each["flights"]} for each in (reservation, args)
    )
    return reservation["cabin"] != "basic_economy" or old == new


def removes_no_bag(reservation, args):
    return args["total_baggages"] >= reservation["total_baggages"]


def keeps_the_number(reservation, args):
    return len(args["passengers"]) == len(reservation["passengers"])


def payment_limits(call, run):
    kinds = Counter(each["payment_id"].rpartition("_")[0] for each in call.args.get("payment_methods", ()))
    if kinds["certificate"] > 1 or kinds["credit_card"] > 1 or kinds["gift_card"] > 3:
        return Reject("Use at most one certificate, one credit card and three gift cards.")
    return None


def results_of(tool, run):
    return [call.parsed_result for call in run.thread_calls if call.tool == tool and call.outcome == "ok"]


def reservation_for(call, run):
    found = results_of("get_reservation_details", run)
    return next((each for each in reversed(found) if each["reservation_id"] == call.args["reservation_id"]), None)


def bag_fees(call, run):
    """Each passenger has free bags by cabin, and one more for each level of membership."""
    if "total_baggages" not in call.args:
        return None
    users = results_of("get_user_details", run)
    trip = call.args if call.tool == "book_reservation" else reservation_for(call, run)
    if not users or trip is None:
        return None
    changes = [
        each.args for each in run.thread_calls if each.tool == "update_reservation_flights" and each.outcome == "ok"
    ]
    cabins = [
        trip["cabin"],
        *(args["cabin"] for args in changes if args["reservation_id"] == trip.get("reservation_id")),
    ]
    each = CABINS.index(cabins[-1]) + LEVELS.index(users[-1]["membership"])
    paid = max(0, call.args["total_baggages"] - each * len(trip["passengers"]))
    return None if call.args["nonfree_baggages"] == paid else Reject(f"{paid} of these bags must be paid for.")


def same_trip(call, run):
    """New flights must still start where the trip did, and reach its destination."""
    reservation = reservation_for(call, run) if call.tool == "update_reservation_flights" else None
    if reservation is None:
        return None
    offers = [offer for tool in SEARCHES for found in results_of(tool, run) for offer in found]
    flights = [flight for offer in offers for flight in (offer if isinstance(offer, list) else [offer])]
    known = {flight["flight_number"]: flight for flight in (*flights, *reservation["flights"])}
    legs = [known.get(flight["flight_number"]) for flight in call.args["flights"]]
    if None in legs:
        return Reject("Search for a flight before you book it.")
    stops = [leg["destination"] for leg in legs]
    last = reservation["origin" if reservation["flight_type"] == "round_trip" else "destination"]
    is_same = legs[0]["origin"] == reservation["origin"] and reservation["destination"] in stops and stops[-1] == last
    return None if is_same else Reject("The origin, the destination and the type of a trip cannot change.")


def compensation(call, run):
    if call.tool != "send_certificate":
        return None
    users, reservations = results_of("get_user_details", run), results_of("get_reservation_details", run)
    is_member = any(user["membership"] != "regular" for user in users)
    covered = [each for each in reservations if is_member or each["insurance"] == "yes" or each["cabin"] == "business"]
    amounts = {rate * len(each["passengers"]) for each in covered for rate in (50, 100)}
    return None if call.args["amount"] in amounts else Reject("Only 50 or 100 a passenger, and only to who is covered.")


POLICIES = {
    **dict.fromkeys(LOOKUPS + SEARCHES, ToolPolicy(idempotent=True)),
    "cancel_reservation": ToolPolicy(
        requires=[
            of_the_reservation(may_be_cancelled, "Cancel only within a day, in business class, or with insurance."),
            of_the_reservation(is_not_flown, "A trip that has begun cannot be cancelled."),
        ]
    ),
    "update_reservation_flights": ToolPolicy(
        requires=[of_the_reservation(keeps_basic_economy_flights, "Basic economy flights cannot be changed.")]
    ),
    "update_reservation_baggages": ToolPolicy(requires=[of_the_reservation(removes_no_bag, "Bags cannot be removed.")]),
    "update_reservation_passengers": ToolPolicy(
        requires=[of_the_reservation(keeps_the_number, "The number of passengers cannot change.")]
    ),
}
CALL_GUARDS = [payment_limits, bag_fees, same_trip, compensation]


def cost_of_many(runs: list[dict], count: int) -> float:
    """CPU seconds, from a file."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "runs.jsonl")
        path.write_text("\n".join(json.dumps(runs[n % len(runs)] | {"id": str(n)}) for n in range(count)))
        started = time.process_time()
        try_rules(path, POLICIES, CALL_GUARDS)
        return time.process_time() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path, help="A folder with tau_airline.jsonl and tau2_airline.jsonl.")
    parser.add_argument("--half", choices=["even", "odd"], default="odd")
    parser.add_argument("--speed", action="store_true", help="Also time 1,000 and 10,000 runs.")
    arguments = parser.parse_args()
    runs = [run for path in sorted(arguments.runs.glob("*_airline.jsonl")) for run in read_lines(path)]
    half = [run for run in runs if int(run["task_id"].rpartition("-")[2]) % 2 == (arguments.half == "odd")]

    trial = try_rules(half, POLICIES, CALL_GUARDS)
    rows = [
        ["", f"blocked, of {trial['successful']} successful", f"caught, of {trial['failed']} failed", "untested calls"]
    ]
    for each in [*trial["rules"], trial]:
        counts = [len(each["blocked_successful"]), len(each["caught_failed"]), each["untested"]]
        rows.append([each.get("rule", "all").rpartition(": ")[2], *counts])
    print_table(rows)
    if arguments.speed:
        print_table([["runs", "CPU seconds"], *([count, cost_of_many(runs, count)] for count in (1000, 10_000))])


if __name__ == "__main__":
    main()
