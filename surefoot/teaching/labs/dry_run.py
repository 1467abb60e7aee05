"""See what a run would get, without running it."""

from surefoot.teaching.labs import Lab


def run(lab: Lab) -> None:
    lab.say(
        "Before you pay for a run, look at its task, its tools and its limits.",
        "在付费运行之前，先看看任务、工具和限额。",
    )
    task = lab.pick("Read setup.md", "读取 setup.zh.md")
    _, output = lab.command("ask", task, "--dry-run", "--allow", "list_files,read_file", "--limits", "classroom")

    lab.check(
        task in output and "list_files, read_file\n" in output,
        "It shows the task and the allowed tools.",
        "只显示任务和允许使用的工具。",
    )
    lab.check(
        "OPENAI_API_KEY" not in output,
        "No model was asked and no tool ran: the file is unread.",
        "没有调用模型，也没有运行工具：文件并未被读取。",
    )
    lab.check(not any(lab.home.iterdir()), "No file was written.", "没有写入任何文件。")
