"""The time and memory that it takes to load a CSV file of six columns: python -m benchmarks.tables.loading"""

import json
import multiprocessing
import random
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import date, timedelta
from pathlib import Path

from benchmarks.common import print_table
from surefoot import build_agent
from surefoot.testing import ScriptedModel, call

SQL = "SELECT region, sum(amount) FROM sales GROUP BY 1"


def write_sales(path: Path, rows: int, *, as_people_do: bool) -> int:
    """Gives the total in cents."""
    chance, total = random.Random(0), 0
    with path.open("w", encoding="utf-8") as file:
        print("order,day,region,customer,units,amount", file=file)
        for number in range(rows):
            cents, day = chance.randrange(1_000_000), date(2024, 1, 1) + timedelta(chance.randrange(900))
            written = (f"{day:%d.%m.%Y}", f'"${cents / 100:,.2f}"') if as_people_do else (day, cents / 100)
            region, customer = chance.choice(["North", "South", "华东"]), f"Customer {chance.randrange(50_000)}"
            print(f"{number:08},{written[0]},{region},{customer},{chance.randrange(99)},{written[1]}", file=file)
            total += cents
    return total


def measure(rows: int, as_people_do: bool) -> list[object]:
    with tempfile.TemporaryDirectory() as folder:
        total = write_sales(Path(folder, "sales.csv"), rows, as_people_do=as_people_do)
        agent = build_agent(ScriptedModel([call("query_tables", sql=SQL), "Done."] * 2), [], tables=folder)
        before, seconds = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, []
        for _ in range(2):
            started = time.perf_counter()
            result = agent.invoke({"messages": [("user", "Add it up.")]})["report"]["calls"][0]["result"]
            seconds.append(f"{time.perf_counter() - started:.1f}")
            assert round(100 * sum(amount for _, amount in json.loads(result)["rows"])) == total
    megabytes = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) // 1000
    return [f"{rows:,}", "$1,234.50 and 01.03.2024" if as_people_do else "plain", *seconds, megabytes]


def main() -> None:
    table: list[list[object]] = [["rows", "spelling", "first query, s", "next query, s", "more memory, MB"]]
    for rows in (100_000, 1_000_000):
        for as_people_do in (False, True):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                table.append(process.submit(measure, rows, as_people_do).result())
    print_table(table)


if __name__ == "__main__":
    main()
