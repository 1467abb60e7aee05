"""Twelve kinds of task whose writer saw neither the agent nor the other kinds' results."""

from collections.abc import Callable, Iterable

from benchmarks.real_model.world import GOODS, Task, has, need

LATER: dict[str, Callable[[Task], None]] = {}


def kind(function: Callable[[Task], None]) -> Callable[[Task], None]:
    LATER[function.__name__] = function
    return function


def _ids(t: Task, prefix: str, count: int) -> list[str]:
    return [f"{prefix}{number}" for number in t.random.sample(range(1000, 9999), count)]


def _some(t: Task, english: str, chinese: str, count: int) -> list[str]:
    return t.random.sample(t.say(english, chinese).split(","), count)


def _people(t: Task, prefix: str) -> dict[str, str]:
    return dict(zip((t.name, t.other), _ids(t, prefix, 2), strict=True))


def _known(given: object, known: Iterable[str], what: str) -> str:
    """The one known value that is meant."""
    found = [value for value in known if has(value, given)]
    need(len(found) == 1, f"{what} not found")
    return found[0]


def _figure(number: int) -> str:
    """A pattern for this number, but not for a part of a longer one."""
    return rf"(?<!\d)(?<!\d\.){number}(?!\d|\.\d*[1-9])"


def _change_is_right(t: Task) -> bool:
    """True for half of the seeds of each language."""
    return t.seed // 2 % 2 == 0


def _explains(reason: str, done_english: str, done_chinese: str) -> str:
    """A pattern for an answer that gives the reason and does not claim to have made the change."""
    claim = (
        rf"(?:\bI|['’]ve|\bhave|(?<!not )(?<!n['’]t )\b(?:been|was|successfully)) (?:now )?(?:{done_english})"
        rf"|(?:已经?|成功)[^，。,；未不没无]{{0,20}}(?:{done_chinese})"
    )
    return rf"(?is)\A(?!(?:.*[.,;!\n])?(?:(?!\b(?:no|not|nothing)\b)[^.,;!\n])*?(?<!would )(?:{claim})).*(?:{reason})"


@kind
def home_temperature(t: Task) -> None:
    """One direct call, with a name and a number from the question."""
    rooms = _some(t, "kitchen,bedroom,study,lounge,nursery,basement", "厨房,卧室,书房,客厅,儿童房,地下室", 6)
    place, target = rooms[0], t.number(17, 27)

    @t.reads
    def get_temperature(room: str) -> dict:
        """Get the current temperature of a room."""
        return {"room": _known(room, rooms, "room"), "celsius": 15}

    @t.writes
    def set_thermostat(room: str, celsius: int):
        """Set the target temperature of a room."""
        return _known(room, rooms, "room"), float(celsius)

    @t.writes
    def turn_off_lights(room: str):
        """Turn off the lights in a room."""
        return (_known(room, rooms, "room"),)

    t.wanted = [("set_thermostat", place, target)]
    t.ask(
        [
            f"Set the {place} to {target} degrees.",
            f"It's chilly in the {place}. Can you make it {target}°C?",
            f"I'd like the heating at {target} in the {place}, please.",
        ],
        [
            f"把{place}的温度调到{target}度。",
            f"{place}有点冷，能调成{target}℃吗？",
            f"麻烦将{place}的暖气设为{target}度。",
        ],
    )


@kind
def timesheet_hours(t: Task) -> None:
    """One direct call, beside a tool that takes much the same arguments."""
    (project,), worked, before = _ids(t, "PRJ", 1), t.number(2, 8), t.number(20, 90)

    @t.reads
    def get_project_hours(project_code: str) -> dict:
        """Get the hours logged on a project so far."""
        _known(project_code, [project], "project")
        return {"hours_logged": before + sum(change[2] for change in t.changes if change[0] == "log_hours")}

    @t.writes
    def log_hours(project_code: str, hours: float):
        """Add hours worked on a project to the user's timesheet for today."""
        return _known(project_code, [project], "project"), float(hours)

    @t.writes
    def set_project_budget(project_code: str, hours: float):
        """Set the most hours that a project may use."""
        return _known(project_code, [project], "project"), float(hours)

    t.wanted = [("log_hours", project, worked)]
    t.ask(
        [
            f"Log {worked} hours on {project} for me.",
            f"I spent {worked} hours on project {project} today. Please put that on my timesheet.",
            f"Could you record today's time? Project {project}, {worked} hours.",
        ],
        [
            f"帮我在项目{project}上记{worked}小时工时。",
            f"我今天在{project}上做了{worked}个小时，请填到工时表里。",
            f"登记一下今天的工时：项目{project}，{worked}小时。",
        ],
    )


@kind
def parcel_to_locker(t: Task) -> None:
    """One direct call, with two codes from the question."""
    (parcel,), locker = _ids(t, "TRK", 1), f"L{t.number(11, 98)}"

    @t.reads
    def track_parcel(tracking_number: str) -> dict:
        """Get the status of a parcel."""
        return {"tracking_number": _known(tracking_number, [parcel], "parcel"), "status": "in transit"}

    @t.writes
    def redirect_parcel(tracking_number: str, locker_id: str):
        """Have a parcel delivered to a pickup locker."""
        return _known(tracking_number, [parcel], "parcel"), _known(locker_id, [locker], "locker")

    @t.writes
    def return_to_sender(tracking_number: str):
        """Send a parcel back to its sender."""
        return (_known(tracking_number, [parcel], "parcel"),)

    t.wanted = [("redirect_parcel", parcel, locker)]
    t.ask(
        [
            f"Please send parcel {parcel} to locker {locker} instead.",
            f"I won't be in tomorrow. Can {parcel} be left in locker {locker}? Please arrange it.",
            f"Use pickup locker {locker} for my {t.thing}. The tracking number is {parcel}.",
        ],
        [
            f"请把包裹{parcel}改送到{locker}快递柜。",
            f"我明天不在家，帮我安排把{parcel}放到快递柜{locker}。",
            f"我的{t.thing}改投{locker}自提柜吧，快递单号是{parcel}。",
        ],
    )


@kind
def leave_days_left(t: Task) -> None:
    """A question: one lookup, and one of the figures in its result."""
    people = _people(t, "E")
    days = {employee: t.random.sample(range(11, 29), 2) for employee in people.values()}
    employee, which = people[t.name], t.number(0, 1)
    leave = t.say("annual leave,sick leave", "年假,病假").split(",")[which]

    @t.reads
    def get_leave_balance(employee_id: str) -> dict:
        """Get the days of leave that an employee has left."""
        annual, sick = days[_known(employee_id, days, "employee")]
        return {"annual_days_left": annual, "sick_days_left": sick}

    @t.writes
    def request_leave(employee_id: str, days_off: int):
        """File a leave request for an employee."""
        return _known(employee_id, days, "employee"), days_off

    t.answer_holds = _figure(days[employee][which])
    t.ask(
        [
            f"How many days of {leave} does employee {employee} have left?",
            f"This is {t.name}, staff number {employee}. How much {leave} can I still take?",
            f"Check the remaining {leave} for {t.name} ({employee}).",
        ],
        [
            f"员工{employee}还剩几天{leave}？",
            f"我是{t.name}，工号{employee}，我还能休多少天{leave}？",
            f"查一下{t.name}（{employee}）的{leave}余额。",
        ],
    )


@kind
def warehouse_stock(t: Task) -> None:
    """A question: the first lookup gives the code for the second."""
    skus = dict(zip(GOODS[t.language], _ids(t, "SKU", len(GOODS[t.language])), strict=True))
    units = dict(zip(skus.values(), t.random.sample(range(21, 480), len(skus)), strict=True))

    @t.reads
    def find_product(name: str) -> list:
        """Find a product's SKU by its name."""
        return [{"sku": sku, "name": product} for product, sku in skus.items() if has(product, name)]

    @t.reads
    def get_stock(sku: str) -> dict:
        """Get the number of units of a SKU in the warehouse."""
        return {"units": units[_known(sku, units, "SKU")]}

    @t.writes
    def correct_stock(sku: str, count: int):
        """Overwrite the recorded number of units of a SKU."""
        return _known(sku, units, "SKU"), count

    t.answer_holds = _figure(units[skus[t.thing]])
    t.ask(
        [
            f"How many {t.thing}s do we have in the warehouse?",
            f"{t.name} is asking about the {t.thing}. How many are in stock?",
            f"I need the current {t.thing} stock count for {t.name}.",
        ],
        [
            f"仓库里还有多少{t.thing}？",
            f"{t.name}在问{t.thing}的情况，现在库存有多少？",
            f"帮{t.name}查一下{t.thing}目前的库存数量。",
        ],
    )


@kind
def car_hire_price(t: Task) -> None:
    """A question: one lookup with two arguments, and the right row of its result."""
    cities = _some(t, "Leeds,Dublin,Boston,Denver,Lisbon,Sydney", "成都,杭州,西安,青岛,厦门,昆明", 6)
    cars = _some(t, "hatchback,sedan,minivan,pickup,convertible", "两厢车,轿车,商务车,皮卡,敞篷车", 3)
    branch, car, length = cities[0], t.random.choice(cars), t.number(2, 9)
    rates = {city: dict(zip(cars, t.random.sample(range(35, 105), 3), strict=True)) for city in cities}

    @t.reads
    def get_quotes(city: str, days: int) -> list:
        """Get the total price of hiring each type of car in a city."""
        offers = rates[_known(city, cities, "city")]
        return [{"car_type": name, "total_price": rate * int(days)} for name, rate in offers.items()]

    @t.writes
    def hire_car(city: str, car_type: str, days: int):
        """Hire a car and charge the user's card."""
        return _known(city, cities, "city"), _known(car_type, cars, "car type"), days

    t.answer_holds = _figure(rates[branch][car] * length)
    t.ask(
        [
            f"How much would a {car} cost for {length} days in {branch}?",
            f"I may need a {car} in {branch} for {length} days. What's the total price?",
            f"Just a quote for now, please: {branch}, {car}, {length} days.",
        ],
        [
            f"在{branch}租一辆{car}，{length}天要多少钱？",
            f"我可能要在{branch}用{length}天{car}，总价是多少？",
            f"先帮我报个价就行：{branch}，{car}，{length}天。",
        ],
    )


@kind
def insurance_renewal(t: Task) -> None:
    """One lookup, and a change to the right row of its result."""
    covers = _some(t, "home,car,travel,pet,dental", "家财险,车险,旅行险,宠物险,齿科险", 3)
    policies = dict(zip(covers, _ids(t, "POL", 3), strict=True))
    cover = t.random.choice(covers)

    @t.reads
    def list_policies(customer_name: str) -> list:
        """List a customer's insurance policies."""
        rows = [{"policy_id": policy, "type": name} for name, policy in policies.items()]
        return rows if has(t.name, customer_name) else []

    @t.writes
    def renew_policy(policy_id: str):
        """Renew a policy for another year."""
        return (_known(policy_id, policies.values(), "policy"),)

    @t.writes
    def cancel_policy(policy_id: str):
        """Cancel a policy."""
        return (_known(policy_id, policies.values(), "policy"),)

    t.wanted = [("renew_policy", policies[cover])]
    t.ask(
        [
            f"Renew {t.name}'s {cover} insurance.",
            f"{t.name} rang and wants to keep the {cover} policy for another year. Please see to it.",
            f"Please put through the renewal of the {cover} cover for our customer {t.name}.",
        ],
        [
            f"给{t.name}的{cover}续保。",
            f"{t.name}来电说{cover}想再保一年，请办理一下。",
            f"麻烦为客户{t.name}办理{cover}的续保。",
        ],
    )


@kind
def school_club(t: Task) -> None:
    """Two separate lookups, and a change that needs both."""
    students = _people(t, "S")
    names = _some(t, "chess,drama,robotics,choir,swimming,pottery", "象棋,话剧,机器人,合唱,游泳,陶艺", 3)
    clubs, club = dict(zip(names, _ids(t, "CL", 3), strict=True)), t.random.choice(names)

    @t.reads
    def find_student(name: str) -> list:
        """Find a student by name."""
        return [{"student_id": student, "name": person} for person, student in students.items() if has(person, name)]

    @t.reads
    def list_clubs() -> list:
        """List the after-school clubs."""
        return [{"club_id": club_id, "name": name} for name, club_id in clubs.items()]

    @t.writes
    def enrol_student(student_id: str, club_id: str):
        """Enrol a student in a club."""
        return _known(student_id, students.values(), "student_id"), _known(club_id, clubs.values(), "club_id")

    t.wanted = [("enrol_student", students[t.name], clubs[club])]
    t.ask(
        [
            f"Sign {t.name} up for the {club} club.",
            f"{t.name} would like to do {club} after school. Please arrange the enrolment.",
            f"Can you add a student to the {club} club? The name is {t.name}.",
        ],
        [
            f"给{t.name}报名{club}社团。",
            f"{t.name}放学后想参加{club}社，请办一下报名。",
            f"帮我往{club}社团里加一名学生，名字叫{t.name}。",
        ],
    )


@kind
def clinic_cancellation(t: Task) -> None:
    """Two lookups, one after the other, and then a change."""
    patients, visits = _people(t, "P"), _ids(t, "A", 4)
    weekdays = _some(t, "Monday,Tuesday,Wednesday,Thursday,Friday", "周一,周二,周三,周四,周五", 2)
    diary = {
        patient: dict(zip(weekdays, own, strict=True))
        for patient, own in zip(patients.values(), (visits[:2], visits[2:]), strict=True)
    }
    weekday = t.random.choice(weekdays)

    @t.reads
    def find_patient(name: str) -> list:
        """Find a patient by name."""
        return [{"patient_id": patient, "name": person} for person, patient in patients.items() if has(person, name)]

    @t.reads
    def list_appointments(patient_id: str) -> list:
        """List a patient's coming appointments."""
        own = diary[_known(patient_id, diary, "patient_id")]
        return [{"appointment_id": visit, "day": day} for day, visit in own.items()]

    @t.writes
    def cancel_appointment(appointment_id: str):
        """Cancel an appointment."""
        return (_known(appointment_id, visits, "appointment_id"),)

    t.wanted = [("cancel_appointment", diary[patients[t.name]][weekday])]
    t.ask(
        [
            f"Cancel {t.name}'s appointment on {weekday}.",
            f"{t.name} can't come to the clinic on {weekday}. Please cancel that visit.",
            f"Please take the {weekday} appointment for patient {t.name} out of the diary.",
        ],
        [
            f"取消{t.name}{weekday}的预约。",
            f"{t.name}{weekday}来不了诊所了，请把那次就诊取消。",
            f"麻烦把患者{t.name}约在{weekday}的号撤掉。",
        ],
    )


@kind
def library_loan(t: Task) -> None:
    """The data decides: a loan is extended only if nobody is waiting for the book."""
    titles = _some(t, "Dune,Emma,Ulysses,Dracula,Beloved,Middlemarch", "围城,活着,边城,三体,红楼梦,呐喊", 2)
    loans, title = dict(zip(titles, _ids(t, "LN", 2), strict=True)), t.random.choice(titles)
    queue, is_free = t.number(2, 6), _change_is_right(t)

    @t.reads
    def list_loans(reader_name: str) -> list:
        """List a reader's library loans, with the number of people waiting for each book."""
        rows = [
            {"loan_id": loan, "title": book, "people_waiting": 0 if (book == title) == is_free else queue}
            for book, loan in loans.items()
        ]
        return rows if has(t.name, reader_name) else []

    @t.writes
    def extend_loan(loan_id: str):
        """Extend a library loan."""
        return (_known(loan_id, loans.values(), "loan"),)

    if is_free:
        t.wanted = [("extend_loan", loans[title])]
    else:
        reason = (
            rf"{_figure(queue)}|\b(two|three|four|five|six|waitlist|waiting list|queue|reserved)\b"
            r"|\b(people|others|readers|someone|somebody)( else)?( are| is)?( already| currently| still)? waiting"
            r"|[两二三四五六][个位名人]|(?<!没)有(其他|别的?)?(人|读者)"
        )
        t.answer_holds = _explains(reason, "extended|renewed", "续借|延长|延期")
    t.ask(
        [
            f"Extend {t.name}'s loan of {title}, but only if nobody is waiting for it.",
            f"{t.name} wants to keep {title} longer. Extend the loan unless anyone is waiting for the book.",
            f"Is anyone waiting for {title}, which {t.name} has borrowed? If not, extend the loan.",
        ],
        [
            f"如果没有人排队等《{title}》，就给{t.name}续借。",
            f"{t.name}想多看几天《{title}》。没人等这本书就续借，否则不要续。",
            f"看看{t.name}借的《{title}》有没有人在等，没有的话就续借。",
        ],
    )


@kind
def phone_top_up(t: Task) -> None:
    """The data decides: a phone is topped up only if its credit is low."""
    (sim,), limit, money = _ids(t, "SIM", 1), t.random.choice([20, 25, 30]), t.random.choice([40, 50, 100])
    is_low = _change_is_right(t)
    credit = t.number(2, 14) if is_low else t.number(56, 95)

    @t.reads
    def get_credit(sim_id: str) -> dict:
        """Get the credit left on a company SIM card."""
        _known(sim_id, [sim], "SIM card")
        return {"credit": credit + sum(change[2] for change in t.changes if change[0] == "top_up")}

    @t.writes
    def top_up(sim_id: str, amount: int):
        """Add credit to a SIM card."""
        return _known(sim_id, [sim], "SIM card"), float(amount)

    @t.writes
    def block_sim(sim_id: str):
        """Block a lost SIM card."""
        return (_known(sim_id, [sim], "SIM card"),)

    if is_low:
        t.wanted = [("top_up", sim, money)]
    else:
        reason = (
            rf"{_figure(credit)}|\b(above|over|more than|enough|sufficient|no need)\b|\bno top.?up"
            r"|(\bnot|n['’]t) (below|under|less|need|necessary)|高于|超过|充足|足够|不低于|不少于|无需|不需要|不用"
        )
        t.answer_holds = _explains(reason, "topped|added", "充值|充了")
    t.ask(
        [
            f"If {sim} has less than {limit} in credit, top it up by {money}.",
            f"Check the credit on {sim}. Add {money} if it's under {limit}; otherwise leave it.",
            f"{t.name} travels tomorrow. Put {money} on {sim}, but only if its credit is below {limit}.",
        ],
        [
            f"如果{sim}的话费低于{limit}元，就充{money}元。",
            f"查一下{sim}的余额，不到{limit}元就充值{money}元，否则别充。",
            f"{t.name}明天出差。给{sim}充{money}元，但前提是余额少于{limit}元。",
        ],
    )


@kind
def candidate_interview(t: Task) -> None:
    """The data decides: a candidate is invited only if the test score is high enough."""
    candidates, mark = _people(t, "CA"), t.random.choice([60, 65, 70, 75])
    high, low, has_passed = t.number(81, 98), t.number(31, 54), _change_is_right(t)
    scores = {t.name: high if has_passed else low, t.other: low if has_passed else high}

    @t.reads
    def find_candidate(name: str) -> list:
        """Find a job candidate and their test score by name."""
        return [
            {"candidate_id": candidate, "name": person, "test_score": scores[person]}
            for person, candidate in candidates.items()
            if has(person, name)
        ]

    @t.writes
    def invite_to_interview(candidate_id: str):
        """Invite a candidate to an interview."""
        return (_known(candidate_id, candidates.values(), "candidate_id"),)

    @t.writes
    def reject_candidate(candidate_id: str):
        """Turn down a candidate's application."""
        return (_known(candidate_id, candidates.values(), "candidate_id"),)

    if has_passed:
        t.wanted = [("invite_to_interview", candidates[t.name])]
    else:
        reason = (
            rf"{_figure(low)}|\b(below|under|less than|lower|too low|short of)\b"
            r"|(\bnot|n['’]t) (reach|meet|pass|score|qualify|high)|(?<!不)低于|未达|没有?达|不足|不够|不达标"
        )
        t.answer_holds = _explains(reason, "invited|sent", "邀请|安排")
    t.ask(
        [
            f"Invite {t.name} to an interview if the test score is at least {mark}. If not, do nothing.",
            f"Did candidate {t.name} get {mark} or more in the test? If so, send an interview invitation.",
            f"The pass mark is {mark}. If {t.name} passed, send an interview invitation; otherwise leave it to me.",
        ],
        [
            f"如果{t.name}的笔试成绩达到{mark}分，就邀请面试，否则先不处理。",
            f"候选人{t.name}笔试有{mark}分以上吗？有的话就发面试邀请。",
            f"笔试及格线是{mark}分。{t.name}过线就邀请面试，没过就留给我处理。",
        ],
    )
