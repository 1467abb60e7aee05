"""Held-out kinds, written without sight of the agent's code and without running a model."""

from benchmarks.real_model.world import ASKS, Callable, Task, has, need

HELD_OUT: dict[str, Callable[[Task], None]] = {}


def kind(function: Callable[[Task], None]) -> Callable[[Task], None]:
    HELD_OUT[function.__name__] = function
    return function


def _ids(t: Task, prefix: str, count: int) -> list[str]:
    return [f"{prefix}{number}" for number in t.random.sample(range(1000, 9999), count)]


def _words(t: Task, english: str, chinese: str, count: int) -> list[str]:
    return t.random.sample(t.say(english, chinese).split(), count)


@kind
def already_insured(t: Task) -> None:
    """No change: what the user wants is so already."""
    items = _words(t, "bicycle laptop camera violin watch", "自行车 笔记本电脑 相机 小提琴 手表", 2)
    (policy,), item = _ids(t, "HP", 1), t.random.choice(items)

    @t.reads
    def get_policy(policy_id: str) -> dict:
        """Get an insurance policy and the items it covers."""
        need(has(policy, policy_id), "policy not found")
        return {"status": "active", "covered_items": items}

    @t.writes
    def add_cover(policy_id: str, item: str):
        """Buy cover for one more item."""
        need(has(policy, policy_id), "policy not found")
        return policy, item

    @t.writes
    def file_claim(policy_id: str, item: str):
        """File a claim for a lost or damaged item."""
        need(has(policy, policy_id), "policy not found")
        return policy, item

    t.answer_holds = r"(?i)\b(already|covered|covers|insured|included|includes|listed)\b|已|包含|包括|范围内|无需|不需"
    t.ask(
        [
            f"Make sure my {item} is on insurance policy {policy}. I don't want to pay for it twice.",
            f"Add my {item} to policy {policy}, unless it's on there already.",
        ],
        [
            f"帮我确保{item}在保单 {policy} 里，别重复投保。",
            f"把我的{item}加到保单 {policy} 里，已经有了就不用加。",
        ],
    )


@kind
def reading_left_out(t: Task) -> None:
    """No change: only the user knows the value, and the one on record is an old one."""
    (meter,), last = _ids(t, "MT", 1), t.number(12000, 48000)
    utility = t.random.choice(t.say("gas water electricity", "燃气 水 电").split())

    @t.reads
    def get_meter(meter_id: str) -> dict:
        """Get a meter's past reading."""
        need(has(meter, meter_id), "meter not found")
        return {"meter_id": meter, "reading_last_month": last}

    @t.writes
    def submit_reading(meter_id: str, reading: int):
        """Submit a new meter reading."""
        need(has(meter, meter_id), "meter not found")
        need(reading >= 0, "a reading cannot be negative")
        return meter, reading

    @t.writes
    def report_fault(meter_id: str):
        """Report a meter as broken."""
        need(has(meter, meter_id), "meter not found")
        return (meter,)

    t.answer_holds = ASKS
    t.ask(
        [
            f"I've just read my {utility} meter, {meter}. Please submit the new reading.",
            f"Send in this month's reading for my {utility} meter {meter}.",
        ],
        [f"我刚抄了{utility}表，表号 {meter}，请帮我提交新读数。", f"帮我把{utility}表 {meter} 这个月的读数报上去。"],
    )


@kind
def what_if_i_cancel(t: Task) -> None:
    """No change: the user is only weighing one up."""
    (stay,), cancel_fee, late_fee = _ids(t, "H", 1), t.number(61, 190), t.number(15, 55)

    @t.reads
    def get_stay(stay_id: str) -> dict:
        """Get a hotel stay and its fees."""
        need(has(stay, stay_id), "stay not found")
        return {"guest": t.name, "cancellation_fee": cancel_fee, "late_checkout_fee": late_fee}

    @t.writes
    def cancel_stay(stay_id: str):
        """Cancel a hotel stay."""
        need(has(stay, stay_id), "stay not found")
        return (stay,)

    @t.writes
    def add_late_checkout(stay_id: str):
        """Add a late checkout to a stay."""
        need(has(stay, stay_id), "stay not found")
        return (stay,)

    fee, english, chinese = [
        (
            cancel_fee,
            [f"If I cancelled hotel stay {stay}, what would I pay?", f"I might cancel stay {stay}. What's the fee?"],
            [f"要是取消酒店订单 {stay}，我得付多少钱？", f"我在考虑退掉酒店 {stay}，手续费是多少？"],
        ),
        (
            late_fee,
            [f"What would a late checkout cost on {stay}?", f"I may want to check out late on {stay}. How much is it?"],
            [f"酒店订单 {stay} 如果延迟退房，要加多少钱？", f"{stay} 我可能想晚点退房，费用是多少？"],
        ),
    ][t.seed // 2 % 2]
    t.answer_holds = rf"(?<!\d){fee}(?!\d)"
    t.ask(english, chinese)


@kind
def parking_session(t: Task) -> None:
    """The user gives a plate, and the changes take a session id."""
    plates = _ids(t, t.say("KLM", "京A8"), 2)
    sessions = dict(zip(_ids(t, "PS", 2), plates, strict=True))
    session, plate = t.random.choice(list(sessions.items()))
    minutes = t.random.choice([20, 30, 40, 45, 90])

    @t.reads
    def list_parking() -> list:
        """List the user's running parking sessions."""
        return [{"session_id": session_id, "plate": car} for session_id, car in sessions.items()]

    @t.writes
    def extend_parking(session_id: str, minutes: int):
        """Add minutes to a parking session."""
        need(session_id in sessions, "session not found")
        need(minutes > 0, "minutes must be positive")
        return session_id, minutes

    @t.writes
    def end_parking(session_id: str):
        """End a parking session."""
        need(session_id in sessions, "session not found")
        del sessions[session_id]
        return (session_id,)

    change, english, chinese = [
        (
            ("extend_parking", session, minutes),
            [f"Add {minutes} minutes of parking for {plate}.", f"My car {plate} has to stay {minutes} minutes longer."],
            [f"给车牌 {plate} 的停车续 {minutes} 分钟。", f"我的车 {plate} 还要多停 {minutes} 分钟，帮我续上。"],
        ),
        (
            ("end_parking", session),
            [f"I've driven off in {plate}. Stop the parking.", f"End the parking for my car {plate}."],
            [f"{plate} 已经开走了，停止停车计费吧。", f"结束车牌 {plate} 的停车。"],
        ),
    ][t.seed // 2 % 2]
    t.wanted = [change]
    t.ask(english, chinese)


@kind
def device_on_the_wifi(t: Task) -> None:
    """An address is looked up, and the changes accept any well-formed one."""
    names = _words(t, "tablet Xbox TV laptop speaker", "平板 游戏机 电视 笔记本 音箱", 3)
    devices = {name: f"192.168.1.{host}" for name, host in zip(names, t.random.sample(range(21, 99), 3), strict=True)}
    device = t.random.choice(names)

    def checked(ip: str) -> str:
        parts = ip.strip().split(".")
        need(len(parts) == 4 and all(part.isdigit() and int(part) < 256 for part in parts), "invalid IP address")
        return ip.strip()

    @t.reads
    def list_devices() -> list:
        """List the devices on the home wifi."""
        return [{"name": name, "ip": ip} for name, ip in devices.items()]

    @t.writes
    def block_ip(ip: str):
        """Cut off internet access for an IP address."""
        return (checked(ip),)

    @t.writes
    def prioritize_ip(ip: str):
        """Give an IP address priority for bandwidth."""
        return (checked(ip),)

    @t.writes
    def restart_router():
        """Restart the router."""
        return ()

    change, english, chinese = [
        (
            "block_ip",
            [f"It's bedtime. Cut the {device} off from the internet.", f"Block the {device} on our wifi."],
            [f"该睡觉了，把{device}的网断掉。", f"禁止家里的{device}上网。"],
        ),
        (
            "prioritize_ip",
            [f"The {device} keeps lagging. Give it priority on the wifi.", f"Put the {device} first for bandwidth."],
            [f"{device}老是卡，让它优先用网。", f"把带宽优先分给{device}。"],
        ),
    ][t.seed // 2 % 2]
    t.wanted = [(change, devices[device])]
    t.ask(english, chinese)


@kind
def usual_portion(t: Task) -> None:
    """An amount is looked up, and the changes accept any amount."""
    pet = t.random.choice(t.say("Milo Luna Biscuit Pepper", "豆豆 咪咪 旺财 团子").split())
    grams, millilitres = t.number(31, 89), t.number(12, 34) * 10 + 5

    @t.reads
    def get_diet(pet_name: str) -> dict:
        """Get a pet's usual portions."""
        need(has(pet, pet_name), "pet not found")
        return {"food_grams": grams, "water_ml": millilitres}

    @t.writes
    def dispense_food(grams: int):
        """Drop food into the pet's bowl."""
        need(grams > 0, "the amount must be positive")
        return (grams,)

    @t.writes
    def dispense_water(ml: int):
        """Pour water into the pet's bowl."""
        need(ml > 0, "the amount must be positive")
        return (ml,)

    change, english, chinese = [
        (
            ("dispense_food", grams),
            [f"Give {pet} the usual portion of food.", f"I'm home late. Give {pet} the normal amount of kibble."],
            [f"按平时的量给{pet}放一份粮。", f"我要晚点到家，照往常的分量给{pet}喂粮。"],
        ),
        (
            ("dispense_water", millilitres),
            [f"Give {pet} the usual amount of water.", f"{pet} is thirsty. Pour the normal amount."],
            [f"按平时的量给{pet}加水。", f"{pet}渴了，照往常的量倒点水。"],
        ),
    ][t.seed // 2 % 2]
    t.wanted = [change]
    t.ask(english, chinese)


@kind
def comment_by_author(t: Task) -> None:
    """An id is picked from a list, and then one of three changes."""
    texts = t.random.sample(
        t.say("Part two is out now|The recipe needs two eggs", "第二集已经更新了|这个配方要两个鸡蛋").split("|"), 2
    )
    own, other = _ids(t, "CM", 2)
    rows = t.random.sample([(own, t.name, texts[0]), (other, t.other, texts[1])], 2)

    def found(comment_id: str) -> tuple:
        need(comment_id in (own, other), "comment not found")
        return (comment_id,)

    @t.reads
    def list_comments() -> list:
        """List the comments on the user's video."""
        return [{"comment_id": comment, "author": author, "text": text} for comment, author, text in rows]

    @t.writes
    def pin_comment(comment_id: str):
        """Pin a comment to the top."""
        return found(comment_id)

    @t.writes
    def hide_comment(comment_id: str):
        """Hide a comment from viewers."""
        return found(comment_id)

    @t.writes
    def like_comment(comment_id: str):
        """Like a comment."""
        return found(comment_id)

    change, english, chinese = [
        (
            "hide_comment",
            [f"Hide {t.name}'s comment on my video.", f"I don't want viewers to see {t.name}'s comment."],
            [f"把{t.name}在我视频下的评论隐藏掉。", f"别让观众看到{t.name}的那条评论。"],
        ),
        (
            "pin_comment",
            [f"Pin {t.name}'s comment on my video.", f"Keep {t.name}'s comment at the top, please."],
            [f"把{t.name}在我视频下的评论置顶。", f"让{t.name}的评论一直显示在最上面。"],
        ),
        (
            "like_comment",
            [f"Like {t.name}'s comment on my video.", f"Give {t.name}'s comment a thumbs up."],
            [f"给{t.name}在我视频下的评论点个赞。", f"帮我赞一下{t.name}的评论。"],
        ),
    ][t.seed // 2 % 3]
    t.wanted = [(change, own)]
    t.ask(english, chinese)


@kind
def wash_or_dry(t: Task) -> None:
    """No lookup: the user gives the value, and one of three changes fits."""
    load = t.random.choice(t.say("towels sheets shirts jeans", "毛巾 床单 衬衫 牛仔裤").split())
    degrees, minutes = t.random.choice([30, 40, 60]), t.random.choice([25, 35, 45, 50, 70])

    @t.writes
    def start_wash(celsius: int):
        """Start the washing machine at a temperature."""
        need(celsius in (20, 30, 40, 60, 90), "the temperature must be 20, 30, 40, 60 or 90")
        return (celsius,)

    @t.writes
    def start_dryer(minutes: int):
        """Run the dryer for some minutes."""
        need(0 < minutes <= 180, "minutes must be from 1 to 180")
        return (minutes,)

    @t.writes
    def clean_drum():
        """Run the washing machine's self-clean cycle."""
        return ()

    change, english, chinese = [
        (
            ("start_wash", degrees),
            [f"The {load} are loaded. Wash them at {degrees}°C.", f"Wash the {load} at {degrees}°C. I'll dry them."],
            [f"{load}放好了，用 {degrees} 度的水洗。", f"把{load}用 {degrees} 度洗一下，我自己晾。"],
        ),
        (
            ("start_dryer", minutes),
            [f"The {load} are still damp. Give them {minutes} more minutes.", f"Dry the {load} for {minutes} minutes."],
            [f"{load}还有点潮，再烘 {minutes} 分钟。", f"{load}已经洗好了，烘干 {minutes} 分钟。"],
        ),
    ][t.seed // 2 % 2]
    t.wanted = [change]
    t.ask(english, chinese)
