// A run that is under way: fold AG-UI's events into it, and lay it over the thread that the server has stored.

import {parse} from "./api.js";

// `asked` is this page's own question, which the stored thread may not hold yet.
export const newLive = (asked, steps = []) => ({asked, answer: "", calls: [], steps, steered: [], isOver: false});

export function apply(event, live) {
  const call = live.calls.findLast(each => each.id === event.toolCallId);
  switch (event.type) {
    case "TEXT_MESSAGE_START":
      live.answer = "";
      break;
    case "TEXT_MESSAGE_CONTENT":
      live.answer += event.delta;
      break;
    case "TOOL_CALL_START":
      if (!call) live.calls.push({id: event.toolCallId, tool: event.toolCallName, args: {}});
      break;
    case "TOOL_CALL_ARGS":
      call.args = parse(event.delta); // this server sends them in one piece
      break;
    case "TOOL_CALL_RESULT":
      if (call) call.result = event.content;
      break;
    case "RUN_FINISHED":
      live.report = event.result;
      break;
    case "CUSTOM":
      if (event.name === "withdrawn") live.answer = "";
      if (event.name === "step") live.steps.push(event.value);
      if (event.name === "notice") live.notice = event.value;
      break;
  }
}

export function exchangesOf({thread, live}) {
  const stored = thread?.exchanges ?? [];
  if (!live) return stored;
  const isNew = live.asked && stored.at(-1)?.id !== live.asked.id;
  const last = (isNew ? live.asked : stored.at(-1)) ?? {question: "…"};
  const {calls = [], steered = []} = last;
  return [...(isNew ? stored : stored.slice(0, -1)), {
    ...last,
    isRunning: !live.isOver,
    answer: live.answer,
    steps: live.steps,
    report: null,
    sources: [],
    calls: [
      ...calls.map(call => ({...live.calls.find(each => each.id === call.id), ...call})),
      ...live.calls.filter(call => !calls.some(each => each.id === call.id)),
    ],
    steered: [...steered, ...live.steered.filter(sent => !steered.some(each => each.text === sent.text))],
  }];
}
