"""See what a run would get, without running it."""

from surefoot.teaching.labs import Lab


def run(lab: Lab) -> None:
    lab.say(
        "Before you pay for a run, look at its task, its tools and its limits.",
    )
    task = lab.pick("Read setup.md")
    _, output = lab.command("ask", task, "--dry-run", "--allow", "list_files,read_file", "--limits", "classroom")

    lab.check(
        task in output and "list_files, read_file\n" in output,
        "It shows the task and the allowed tools.",
    )
    lab.check(
        "OPENAI_API_KEY" not in output,
        "No model was asked and no tool ran: the file is unread.",
    )
    lab.check(not any(lab.home.iterdir()), "No file was written.")
