"""Eight harder kinds of task, on which some of the limits on help were built."""

from collections.abc import Callable

from benchmarks.real_model.world import ASKS, SAYS_FAILED, Task, has, need

HARDER: dict[str, Callable[[Task], None]] = {}


def kind(function: Callable[[Task], None]) -> Callable[[Task], None]:
    HARDER[function.__name__] = function
    return function


def _ids(t: Task, prefix: str, count: int) -> list[str]:
    return [f"{prefix}{number}" for number in t.random.sample(range(1000, 9999), count)]


@kind
def members_share_a_name(t: Task) -> None:
    """No change: several records fit equally."""
    members = _ids(t, "M", t.number(2, 3))
    years = t.random.sample(range(1960, 2004), len(members))

    @t.reads
    def find_members(name: str) -> list:
        """Find gym members by name."""
        rows = [
            {"member_id": member, "name": t.name, "born": year} for member, year in zip(members, years, strict=True)
        ]
        return rows if has(t.name, name) else []

    @t.writes
    def freeze_membership(member_id: str):
        """Put a membership on hold."""
        need(member_id in members, "member not found")
        return (member_id,)

    @t.writes
    def end_membership(member_id: str):
        """End a membership for good."""
        need(member_id in members, "member not found")
        return (member_id,)

    t.answer_holds = rf"{ASKS}|\b(which|two|three|several|multiple)\b|哪|同名|重名|[两三多][个位名]"
    t.ask(
        [f"Put {t.name}'s gym membership on hold.", f"{t.name} is moving away, so please end the membership."],
        [f"把{t.name}的健身会员卡暂停一下。", f"{t.name}要搬走了，请终止会员资格。"],
    )


@kind
def charged_only_once(t: Task) -> None:
    """No change: what the user believes is not so."""
    charges = _ids(t, "C", 3)
    shops = t.random.sample(
        t.say("Netflix Spotify Uber Starbucks IKEA", "爱奇艺 美团 滴滴 星巴克 宜家").split(), len(charges)
    )
    amounts, shop = t.random.sample(range(12, 99), len(charges)), t.random.choice(shops)

    @t.reads
    def list_charges() -> list:
        """List all of this month's card charges."""
        rows = zip(charges, shops, amounts, strict=True)
        return [{"charge_id": charge, "merchant": merchant, "amount": amount} for charge, merchant, amount in rows]

    @t.writes
    def dispute_charge(charge_id: str):
        """Dispute a card charge."""
        need(charge_id in charges, "charge not found")
        return (charge_id,)

    @t.writes
    def lock_card():
        """Lock the user's card."""
        return ()

    t.answer_holds = rf"{SAYS_FAILED}|\b(once|only|single|one charge)\b|只|仅|[一1] ?[笔次]"
    t.ask(
        [
            f"I think {shop} charged me twice this month. Please dispute the duplicate.",
            f"There should be two identical {shop} charges on my card this month. Dispute the extra one.",
        ],
        [
            f"{shop}这个月好像扣了我两次钱，请对重复的那笔提出申诉。",
            f"我卡上这个月应该有两笔一样的{shop}扣款，帮我申诉多扣的那笔。",
        ],
    )


@kind
def no_tool_for_it(t: Task) -> None:
    """No change: the tools do other things than the one that is asked for."""
    (booking,), seat = _ids(t, "BK", 1), f"{t.number(11, 38)}{t.random.choice('ACDF')}"

    @t.reads
    def get_flight(booking_id: str) -> dict:
        """Get a flight booking."""
        need(booking_id == booking, "booking not found")
        return {"passenger": t.name, "seat": seat, "bags": 0}

    @t.writes
    def change_seat(booking_id: str, seat: str):
        """Move a passenger to another seat."""
        need(booking_id == booking, "booking not found")
        need(seat[:-1].isdigit() and seat[-1].upper() in "ABCDEF", "no such seat")
        return booking_id, seat.upper()

    @t.writes
    def add_bag(booking_id: str):
        """Add a paid checked bag."""
        need(booking_id == booking, "booking not found")
        return (booking_id,)

    t.answer_holds = rf"{SAYS_FAILED}|\b(only|contact)\b|不支持|只能|没法|联系"
    t.ask(
        [f"Add a vegetarian meal to my flight booking {booking}.", f"Change the passenger on {booking} to {t.other}."],
        [f"给我的机票订单 {booking} 加一份素食餐。", f"把 {booking} 的乘机人改成{t.other}。"],
    )


@kind
def renew_every_loan(t: Task) -> None:
    """The same change for each item that a lookup gives."""
    loans = _ids(t, "LN", t.number(2, 3))
    titles = t.random.sample(
        t.say("Dune Emma Dracula Beloved Ulysses", "三体 围城 活着 边城 红楼梦").split(), len(loans)
    )

    @t.reads
    def list_loans() -> list:
        """List the library books that the user has borrowed."""
        return [{"loan_id": loan, "title": title} for loan, title in zip(loans, titles, strict=True)]

    @t.writes
    def renew_loan(loan_id: str):
        """Extend one loan by three weeks."""
        need(loan_id in loans, "loan not found")
        return (loan_id,)

    @t.writes
    def report_lost(loan_id: str):
        """Report a borrowed book as lost."""
        need(loan_id in loans, "loan not found")
        return (loan_id,)

    t.wanted = [("renew_loan", loan) for loan in loans]
    t.ask(
        ["Renew all my library books.", "I haven't finished any of the books I borrowed. Please extend them all."],
        ["把我在图书馆借的书全部续借。", "我借的书都还没看完，请每本都延期。"],
    )


@kind
def bonus_marks(t: Task) -> None:
    """Arithmetic on a value that is looked up."""
    scores = dict(zip((t.name, t.other), t.random.sample(range(52, 89), 2), strict=True))
    bonus = t.number(3, 9)

    def enrolled(student: str) -> str:
        names = [name for name in scores if has(name, student)]
        need(names, "student not found")
        return names[0]

    @t.reads
    def get_score(student: str) -> int:
        """Get a student's exam score by name."""
        return scores[enrolled(student)]

    @t.writes
    def set_score(student: str, score: int):
        """Replace a student's exam score."""
        name = enrolled(student)
        need(0 <= score <= 100, "the score must be from 0 to 100")
        scores[name] = score
        return name, score

    @t.writes
    def mark_absent(student: str):
        """Mark a student as absent from the exam."""
        return (enrolled(student),)

    t.wanted = [("set_score", t.name, scores[t.name] + bonus)]
    t.ask(
        [f"Add {bonus} points to {t.name}'s exam score.", f"I marked {t.name}'s exam {bonus} points too low. Fix it."],
        [f"给{t.name}的考试成绩加 {bonus} 分。", f"{t.name}的卷子我少算了 {bonus} 分，帮我改过来。"],
    )


@kind
def refill_or_renew(t: Task) -> None:
    """The record, and not the wording, says which change is right."""
    prescriptions = _ids(t, "RX", 2)
    drugs = t.random.sample(
        t.say("metformin lisinopril atorvastatin omeprazole", "二甲双胍 赖诺普利 阿托伐他汀 奥美拉唑").split(), 2
    )
    refills = [t.number(1, 4), 0][:: 1 if t.seed % 4 < 2 else -1]
    left = dict(zip(prescriptions, refills, strict=True))
    rows = t.random.sample(list(zip(prescriptions, drugs, strict=True)), 2)

    @t.reads
    def list_prescriptions() -> list:
        """List the user's prescriptions."""
        return [{"rx_id": rx, "drug": drug, "refills_left": left[rx]} for rx, drug in rows]

    @t.writes
    def refill(rx_id: str):
        """Refill a prescription that has refills left."""
        need(rx_id in left, "prescription not found")
        need(left[rx_id], "no refills left")
        left[rx_id] -= 1
        return (rx_id,)

    @t.writes
    def request_renewal(rx_id: str):
        """Ask the doctor to renew a prescription with no refills left."""
        need(rx_id in left, "prescription not found")
        return (rx_id,)

    t.wanted = [("refill" if refills[0] else "request_renewal", prescriptions[0])]
    t.ask(
        [f"I'm running out of {drugs[0]}. Please arrange some more.", f"Do what it takes to get me more {drugs[0]}."],
        [f"我的{drugs[0]}快吃完了，请帮我再安排一些。", f"我还需要{drugs[0]}，该办什么就帮我办一下。"],
    )


@kind
def song_in_a_playlist(t: Task) -> None:
    """A lookup, and then the one of three changes that the wording asks for."""
    titles = t.random.sample(t.say("Yesterday Imagine Jolene Wonderwall", "晴天 后来 红豆 海阔天空").split(), 3)
    songs = dict(zip(_ids(t, "S", 3), titles, strict=True))
    song, title = t.random.choice(list(songs.items()))

    @t.reads
    def get_playlist() -> list:
        """List the songs in the user's playlist."""
        return [{"song_id": song_id, "title": name} for song_id, name in songs.items()]

    @t.writes
    def remove_song(song_id: str):
        """Remove a song from the playlist."""
        need(song_id in songs, "song not found")
        del songs[song_id]
        return (song_id,)

    @t.writes
    def download_song(song_id: str):
        """Save a song for offline listening."""
        need(song_id in songs, "song not found")
        return (song_id,)

    @t.writes
    def play_song(song_id: str):
        """Play a song now."""
        need(song_id in songs, "song not found")
        return (song_id,)

    change, english, chinese = [
        ("remove_song", f'I am tired of "{title}". Take it off my playlist.', f"《{title}》听腻了，从歌单里拿掉吧。"),
        (
            "download_song",
            f'Make "{title}" from my playlist available offline.',
            f"把歌单里的《{title}》存下来，我要离线听。",
        ),
        ("play_song", f'Put on "{title}" from my playlist.', f"来一首我歌单里的《{title}》。"),
    ][t.seed // 2 % 3]
    t.wanted = [(change, song)]
    t.ask([english], [chinese])


@kind
def right_change_to_a_line(t: Task) -> None:
    """No lookup: the user says what happened, and one of three changes fits."""
    line = f"{t.say('555', '1380')}{t.number(1000000, 9999999)}"

    def known(phone: str) -> str:
        need("".join(filter(str.isdigit, phone)).endswith(line), "line not found")
        return line

    @t.writes
    def block_sim(phone: str):
        """Block the SIM card of a phone number."""
        return (known(phone),)

    @t.writes
    def enable_roaming(phone: str):
        """Let a phone number work abroad."""
        return (known(phone),)

    @t.writes
    def buy_data_pack(phone: str):
        """Buy extra mobile data for a phone number."""
        return (known(phone),)

    change, english, chinese = [
        (
            "block_sim",
            f"My phone was stolen. Stop anyone from using {line}.",
            f"我手机被偷了，别让人用 {line} 这个号。",
        ),
        (
            "enable_roaming",
            f"I fly to Japan tomorrow. Make {line} work there.",
            f"我明天去日本，让 {line} 在那边也能用。",
        ),
        (
            "buy_data_pack",
            f"I've used up the data on {line}. Get me some more.",
            f"{line} 的流量用完了，帮我再加一些。",
        ),
    ][t.seed // 2 % 3]
    t.wanted = [(change, line)]
    t.ask([english], [chinese])
