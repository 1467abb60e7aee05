"""A small model on 30 questions about two CSV files, with `tables=` and with `docs=` in its place.

python -m benchmarks.tables.questions URL MODEL RESULTS.jsonl. It goes on from the results that are there already.
"""

import csv
import json
import random
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path
from statistics import mean

from benchmarks.common import print_table, read_lines
from surefoot import Limits, build_agent, chat_model

PROMPT = "Answer from the user's files sales.csv and staff.csv, with your tools. End with one short sentence."
LIMITS = Limits(max_turns=5, max_output_tokens=120, timeout=900, retries=0)
_chance = random.Random(0)
SALES = [
    {
        "region": _chance.choice(["North", "South", "East"]),
        "product": _chance.choice(["pen", "ink", "paper"]),
        "units": _chance.randint(2, 40),
        "amount": _chance.randint(100, 4000),
    }
    for _ in range(24)
]
STAFF = [
    {"name": name, "team": _chance.choice(["Sales", "Support"]), "salary": _chance.randrange(3000, 9000, 10)}
    for name in ("Ada", "Bruno", "Chen", "Dara", "Emil", "Farah", "Goran", "Hana", "Ivo", "Jun", "Kira", "Luis")
]


def where(rows: list[dict], column: str, **wanted: str) -> list:
    return [row[column] for row in rows if wanted.items() <= row.items()]


def top(key: str, column: str) -> str:
    sums = Counter()
    for row in SALES:
        sums[row[key]] += row[column]
    return sums.most_common(1)[0][0]


QUESTIONS = {
    "What is the total amount of all sales?": sum(where(SALES, "amount")),
    "How many units were sold in all?": sum(where(SALES, "units")),
    "How many rows does the sales table have?": len(SALES),
    "What is the largest amount of a single sale?": max(where(SALES, "amount")),
    "What is the smallest amount of a single sale?": min(where(SALES, "amount")),
    "What is the average amount of a sale?": mean(where(SALES, "amount")),
    "How many sales have an amount above 2000?": sum(amount > 2000 for amount in where(SALES, "amount")),
    "Which region has the highest total amount?": top("region", "amount"),
    "Which product sold the most units in all?": top("product", "units"),
    **{
        f"What is the total amount in the {r} region?": sum(where(SALES, "amount", region=r)) for r in ("North", "East")
    },
    **{f"How many units of {p} were sold?": sum(where(SALES, "units", product=p)) for p in ("pen", "ink")},
    "How many sales were made in the South region?": len(where(SALES, "units", region="South")),
    "What is the total amount of paper in the North?": sum(where(SALES, "amount", region="North", product="paper")),
    "What is the total salary of all staff?": sum(where(STAFF, "salary")),
    "What is the average salary?": mean(where(STAFF, "salary")),
    "How many people are in the Support team?": len(where(STAFF, "name", team="Support")),
    "What is the total salary of the Sales team?": sum(where(STAFF, "salary", team="Sales")),
    "Who has the highest salary?": max(STAFF, key=lambda row: row["salary"])["name"],
    "Who has the lowest salary?": min(STAFF, key=lambda row: row["salary"])["name"],
    **{f"What is the salary of {name}?": where(STAFF, "salary", name=name)[0] for name in ("Hana", "Bruno")},
    "How many staff earn more than 6000?": sum(salary > 6000 for salary in where(STAFF, "salary")),
    "sales 表里 amount 的总和是多少？": sum(where(SALES, "amount")),
    "South 地区的销售总金额是多少？": sum(where(SALES, "amount", region="South")),
    "paper 一共卖出了多少件？": sum(where(SALES, "units", product="paper")),
    "一共有多少名员工？": len(STAFF),
    "员工的最高工资是多少？": max(where(STAFF, "salary")),
    "Kira 的工资是多少？": where(STAFF, "salary", name="Kira")[0],
}


def is_right(answer: str, truth: object) -> bool:
    """A number must be the answer's last, to the nearest whole. A name must be the first of its kind."""
    answer = re.sub(r"\[\d+\]", "", answer)
    if isinstance(truth, str):
        rows = [*SALES, *STAFF]
        column = next(name for row in rows for name, value in row.items() if value == truth)
        names = "|".join({row[column] for row in rows if column in row})
        return [each.lower() for each in re.findall(rf"(?i)\b(?:{names})\b", answer)[:1]] == [truth.lower()]
    numbers = [float(each.replace(",", "")) for each in re.findall(r"\d+(?:,\d{3})*(?:\.\d+)?", answer)]
    numbers = [number for number in numbers if number not in (2000, 6000)]  # those of the questions
    return bool(numbers) and abs(numbers[-1] - truth) <= 0.5


def main(url: str, name: str, results: Path) -> None:
    results.touch()
    done = {(each["option"], each["question"]) for each in read_lines(results)}
    with tempfile.TemporaryDirectory() as folder:
        for file, rows in (("sales.csv", SALES), ("staff.csv", STAFF)):
            with Path(folder, file).open("w", newline="") as opened:
                csv.writer(opened).writerows([rows[0], *(row.values() for row in rows)])
        for option in ("tables", "docs"):
            model = chat_model(name, base_url=url, api_key="none", temperature=0)
            agent = build_agent(model, [], system_prompt=PROMPT, limits=LIMITS, **{option: folder})
            for question in (each for each in QUESTIONS if (option, each) not in done):
                report = agent.invoke({"messages": [("user", question)]})["report"]
                with results.open("a", encoding="utf-8") as file:
                    print(json.dumps({"option": option, "question": question, "report": report}), file=file)

    table: list[list[object]] = [[name, "right", "input tokens a question"]]
    for option in ("tables", "docs"):
        own = [each for each in read_lines(results) if each["option"] == option]
        ended = [each for each in own if each["report"]["status"] == "completed"]
        right = sum(is_right(each["report"]["answer"], QUESTIONS[each["question"]]) for each in ended)
        tokens = mean(each["report"]["metrics"]["input_tokens"] for each in own)
        table.append([f"{option}=", f"{right} of {len(own)}", round(tokens)])
    print_table(table)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
