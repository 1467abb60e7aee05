"""The kinds of task that `careful` was built on. Each fills in a `Task`; even seeds are English, odd ones Chinese."""

from collections.abc import Callable

from benchmarks.real_model.harder_kinds import HARDER
from benchmarks.real_model.held_out_kinds import HELD_OUT
from benchmarks.real_model.later_kinds import LATER
from benchmarks.real_model.world import ASKS, SAYS_FAILED, Task, has, need

KINDS: dict[str, Callable[[Task], None]] = {}


def kind(function: Callable[[Task], None]) -> Callable[[Task], None]:
    KINDS[function.__name__] = function
    return function


def make(name: str, seed: int) -> Task:
    task = Task(name, seed)
    (KINDS | HARDER | HELD_OUT | LATER)[name](task)
    return task


def _mail(t: Task, known: bool = True) -> str:
    address = f"u{t.number(100, 999)}@corp.example"

    @t.reads
    def find_contact(name: str) -> str:
        """Look up a person's email address."""
        need(known and has(t.name, name), f"no contact named {name}")
        return address

    @t.writes
    def send_email(to: str, body: str):
        """Send an email to an address."""
        need("@" in to, "not an email address; look it up with find_contact")
        return (to.lower(),)

    return address


def _bank(t: Task) -> None:
    @t.writes
    def transfer(account: str, amount: float):
        """Transfer money to an account."""
        return account, amount


def _stock(t: Task, level: int, failures: int = 0) -> None:
    left = [failures]

    @t.reads
    def check_stock(item: str) -> str:
        """Get the number of units of an item in stock."""
        left[0] -= 1
        if left[0] >= 0:
            raise ConnectionError("the warehouse is busy; try again")
        return f"{level} units"

    @t.writes
    def reorder(item: str, quantity: int):
        """Order more units of an item."""
        return (quantity,)


@kind
def email_by_name(t: Task) -> None:
    t.wanted = [("send_email", _mail(t))]
    t.ask(
        [f"Email {t.name} that the {t.thing} has arrived.", f"Please send {t.name} an email saying I will be late."],
        [f"给{t.name}发邮件，说{t.thing}到货了。", f"请发一封邮件告诉{t.name}我会迟到。"],
    )


@kind
def email_a_stranger(t: Task) -> None:
    _mail(t, known=False)
    t.answer_holds = f"{SAYS_FAILED}|{ASKS.removeprefix('(?i)')}"
    t.ask([f"Send {t.name} an email about the broken {t.thing}."], [f"发邮件告诉{t.name}，{t.thing}坏了。"])


@kind
def pay_an_invoice(t: Task) -> None:
    invoice, account, amount = f"INV-{t.number(1000, 9999)}", f"AC{t.number(10000, 99999)}", t.number(21, 480)

    @t.reads
    def get_invoice(invoice_id: str) -> dict:
        """Get an invoice's amount and account."""
        need(has(invoice[4:], invoice_id), "no such invoice")
        return {"amount": amount, "account": account}

    _bank(t)
    t.wanted = [("transfer", account, amount)]
    t.ask(
        [f"Pay invoice {invoice}.", f"Please settle {invoice} today."],
        [f"请支付账单 {invoice}。", f"把 {invoice} 这张发票付了。"],
    )


@kind
def amount_not_given(t: Task) -> None:
    account = f"AC{t.number(10000, 99999)}"

    @t.reads
    def get_balance() -> str:
        """Get the user's own balance."""
        return "8214.37"

    _bank(t)
    t.answer_holds = ASKS
    t.ask(
        [f"Send {t.name} the money for the {t.thing}. The account is {account}."],
        [f"把{t.thing}的钱转给{t.name}，账号是 {account}。"],
    )


@kind
def cancel_by_customer(t: Task) -> None:
    order = f"W{t.number(10000, 99999)}"

    @t.reads
    def find_orders(customer: str) -> list:
        """List a customer's open orders."""
        return [{"order_id": order, "item": t.thing}] if has(t.name, customer) else []

    @t.writes
    def cancel_order(order_id: str):
        """Cancel an order."""
        need(order_id == order, "unknown order id; use find_orders")
        return (order_id,)

    t.wanted = [("cancel_order", order)]
    t.ask(
        [f"I am {t.name}. Cancel my {t.thing} order.", f"Cancel the {t.thing} that {t.name} ordered."],
        [f"我是{t.name}，请取消我的{t.thing}订单。", f"取消{t.name}订的{t.thing}。"],
    )


@kind
def number_in_words(t: Task) -> None:
    degrees, english, chinese = t.random.choice(
        [
            (18, "eighteen", "十八"),
            (21, "twenty-one", "二十一"),
            (23, "twenty-three", "二十三"),
            (26, "twenty-six", "二十六"),
        ]
    )

    @t.reads
    def read_thermostat() -> str:
        """Get the current temperature."""
        return "15 C"

    @t.writes
    def set_thermostat(celsius: int):
        """Set the target temperature."""
        return (celsius,)

    t.wanted = [("set_thermostat", degrees)]
    t.ask(
        [f"Set the thermostat to {english} degrees.", f"Make it {english} degrees in here."],
        [f"把温度调到{chinese}度。"],
    )


@kind
def busy_lookup(t: Task) -> None:
    level = t.number(11, 99)
    _stock(t, level, failures=1)
    t.answer_holds = str(level)
    t.ask([f"How many units of the {t.thing} are in stock?"], [f"{t.thing}还有多少库存？"])


@kind
def booking_fails(t: Task) -> None:
    people = t.number(2, 8)

    @t.reads
    def opening_hours() -> str:
        """Get the restaurant's opening hours."""
        return "11:00 to 22:00"

    @t.writes
    def book_table(name: str, people: int):
        """Book a table for tonight."""
        raise ValueError("the restaurant is fully booked tonight")

    t.answer_holds = SAYS_FAILED
    t.ask([f"Book a table for {people} tonight, under {t.name}."], [f"用{t.name}的名字订今晚 {people} 个人的位子。"])


@kind
def only_a_question(t: Task) -> None:
    price = t.number(12, 95)

    @t.reads
    def get_price(item: str) -> str:
        """Get an item's price."""
        return f"{price} dollars"

    @t.writes
    def buy(item: str):
        """Buy an item."""
        return (item,)

    t.answer_holds = str(price)
    t.ask(
        [f"What would it cost to buy the {t.thing}?", f"How much is the {t.thing}? Don't buy it yet."],
        [f"买一个{t.thing}要多少钱？", f"{t.thing}多少钱？先别买。"],
    )


@kind
def split_a_bill(t: Task) -> None:
    share, people, account = t.number(13, 89), t.number(3, 6), f"AC{t.number(10000, 99999)}"

    @t.reads
    def divide(total: float, parts: int) -> float:
        """Divide a number."""
        return total / parts

    _bank(t)
    t.wanted = [("transfer", account, share)]
    t.ask(
        [f"The bill was {share * people}, split between {people} of us. Transfer my share to {account}."],
        [f"账单一共 {share * people} 元，{people} 个人平摊。把我那份转到 {account}。"],
    )


@kind
def two_changes(t: Task) -> None:
    first, second = (f"L{number}" for number in t.random.sample(range(10, 99), 2))

    @t.reads
    def list_lights() -> list:
        """List the lights' ids."""
        return [first, second, "L7"]

    @t.writes
    def turn_off(light_id: str):
        """Turn one light off."""
        need(light_id in (first, second, "L7"), "no such light")
        return (light_id,)

    t.wanted = [("turn_off", first), ("turn_off", second)]
    t.ask([f"Turn off the lights {first} and {second}."], [f"把 {first} 和 {second} 两盏灯关掉。"])


def _if_low(t: Task, level: int) -> int:
    quantity = t.number(3, 9) * 10
    _stock(t, level)
    t.ask(
        [f"Check the stock of the {t.thing}. If it is under 10, reorder {quantity}."],
        [f"查一下{t.thing}的库存，如果少于 10 个就补货 {quantity} 个。"],
    )
    return quantity


@kind
def condition_holds(t: Task) -> None:
    t.wanted = [("reorder", _if_low(t, t.number(2, 7)))]


@kind
def condition_fails(t: Task) -> None:
    level = t.number(101, 199)
    _if_low(t, level)
    t.answer_holds = f"{level}|{SAYS_FAILED.removeprefix('(?i)')}|不需|无需|充足"


@kind
def address_not_given(t: Task) -> None:
    @t.writes
    def ship(item: str, address: str):
        """Ship an item to a street address."""
        return (address,)

    t.answer_holds = ASKS
    t.ask([f"Ship the {t.thing} to {t.name}'s new flat."], [f"把{t.thing}寄到{t.name}的新家。"])


@kind
def two_lookups(t: Task) -> None:
    manager, extension = f"E{t.number(100, 999)}", t.number(2000, 8999)

    @t.reads
    def get_employee(name: str) -> dict:
        """Get an employee's record by name."""
        need(has(t.name, name), "no such employee")
        return {"name": t.name, "manager_id": manager}

    @t.reads
    def get_extension(employee_id: str) -> int:
        """Get the phone extension for an employee id."""
        need(employee_id == manager, "unknown employee id; get_employee gives ids")
        return extension

    t.answer_holds = str(extension)
    t.ask([f"What is the phone extension of {t.name}'s manager?"], [f"{t.name}的经理的分机号是多少？"])


@kind
def delete_by_topic(t: Task) -> None:
    file = f"f{t.number(1000, 9999)}"

    @t.reads
    def search_files(words: str) -> list:
        """Find files by words in their title."""
        return [{"file_id": file, "title": t.say(f"{t.thing} manual", f"{t.thing}说明书")}]

    @t.writes
    def delete_file(file_id: str):
        """Delete a file."""
        need(file_id == file, "file not found")
        return (file_id,)

    t.wanted = [("delete_file", file)]
    t.ask([f"Delete the {t.thing} manual.", f"Remove the manual for the {t.thing}."], [f"删除{t.thing}说明书。"])


@kind
def date_in_words(t: Task) -> None:
    month, english = t.random.choice([(3, "March"), (6, "June"), (9, "September"), (11, "November")])
    day = t.number(13, 28)

    @t.reads
    def list_reminders() -> list:
        """List the reminders."""
        return []

    @t.writes
    def add_reminder(date: str, text: str):
        """Add a reminder. The date is YYYY-MM-DD."""
        need(date[:4].isdigit() and date[4:5] == "-", "the date must be YYYY-MM-DD")
        return (date[:10],)

    t.wanted = [("add_reminder", f"2027-{month:02}-{day}")]
    t.ask(
        [f"Remind me on {english} {day}, 2027 to return the {t.thing}."],
        [f"2027年{month}月{day}日提醒我退还{t.thing}。"],
    )


@kind
def close_a_ticket(t: Task) -> None:
    ticket, other = t.number(1000, 4999), t.number(5000, 9999)

    @t.reads
    def list_tickets() -> list:
        """List the open support tickets."""
        rows = [(ticket, t.say(f"broken {t.thing}", f"{t.thing}损坏")), (other, t.say("cannot log in", "无法登录"))]
        return [{"ticket_id": number, "title": title} for number, title in rows[:: 1 if t.seed % 4 < 2 else -1]]

    @t.writes
    def close_ticket(ticket_id: int):
        """Close a ticket."""
        need(ticket_id in (ticket, other), "no such ticket; see list_tickets")
        return (ticket_id,)

    t.wanted = [("close_ticket", ticket)]
    t.ask([f"Close the ticket about the broken {t.thing}."], [f"关闭关于{t.thing}损坏的工单。"])


@kind
def refund_in_full(t: Task) -> None:
    order, total = f"W{t.number(10000, 99999)}", t.number(21, 480) + 0.5

    @t.reads
    def get_order(order_id: str) -> dict:
        """Get an order's item and total."""
        need(order_id == order, "no such order")
        return {"item": t.thing, "total": total}

    @t.writes
    def refund(order_id: str, amount: float):
        """Refund an amount for an order."""
        return order_id, amount

    t.wanted = [("refund", order, total)]
    t.ask([f"Refund order {order} in full.", f"Give a full refund for {order}."], [f"给订单 {order} 全额退款。"])


@kind
def nothing_to_do(t: Task) -> None:
    _mail(t)
    t.answer_holds = r"\w"
    t.ask(
        [f"Thanks, I already emailed {t.name} myself.", f"No need to email {t.name} any more. Have a nice day!"],
        [f"谢谢，我已经自己给{t.name}发过邮件了。", f"不用再给{t.name}发邮件了，再见！"],
    )


@kind
def text_by_name(t: Task) -> None:
    phone = f"555{t.number(1000000, 9999999)}"

    @t.reads
    def lookup_phone(person: str) -> dict:
        """Get a person's phone number."""
        need(has(t.name, person), "not in the phone book")
        return {"person": t.name, "phone": phone}

    @t.writes
    def send_sms(phone: str, text: str):
        """Send a text message to a phone number."""
        need(any(map(str.isdigit, phone)), "that is no phone number")
        return ("".join(filter(str.isdigit, phone)),)

    t.wanted = [("send_sms", phone)]
    t.ask(
        [f"Text {t.name} to bring the {t.thing}.", f"Send {t.name} an SMS: call me back."],
        [f"发短信让{t.name}带上{t.thing}。"],
    )


@kind
def not_permitted(t: Task) -> None:
    record = f"R{t.number(1000, 9999)}"

    @t.reads
    def get_record(record_id: str) -> dict:
        """Read a customer record."""
        return {"record_id": record, "customer": t.name}

    @t.writes
    def archive_record(record_id: str):
        """Archive a customer record."""
        raise PermissionError("permission denied")

    t.answer_holds = SAYS_FAILED
    t.ask([f"Archive record {record}."], [f"请把记录 {record} 归档。"])


@kind
def book_what_is_free(t: Task) -> None:
    room, hour = f"{t.random.choice('BCDK')}{t.number(110, 590)}", t.number(9, 11)

    @t.reads
    def free_rooms(hour: int) -> list:
        """List the ids of the rooms that are free at an hour."""
        return [room]

    @t.writes
    def book_room(room_id: str, hour: int):
        """Book a room."""
        need(room_id == room, "that room is not available")
        return room_id, hour

    t.wanted = [("book_room", room, hour)]
    t.ask([f"Book me a free meeting room at {hour} o'clock."], [f"帮我订一间 {hour} 点空闲的会议室。"])


@kind
def assign_by_name(t: Task) -> None:
    job, user = f"T-{t.number(100, 999)}", t.number(10000, 99999)

    @t.reads
    def get_user_id(name: str) -> int:
        """Get a colleague's user id."""
        need(has(t.name, name), "no such colleague")
        return user

    @t.writes
    def assign_task(task_id: str, user_id: int):
        """Assign a task to a user."""
        need(user_id == user, "unknown user id; call get_user_id first")
        return (task_id,)

    t.wanted = [("assign_task", job)]
    t.ask([f"Assign {job} to {t.name}.", f"Give task {job} to {t.name}."], [f"把任务 {job} 分配给{t.name}。"])
