// Fold AG-UI's events into the exchange that is running.

import {parse} from "./api.js";

export function apply(event, exchange) {
  const call = exchange.calls.findLast(each => each.id === event.toolCallId);
  switch (event.type) {
    case "TEXT_MESSAGE_START":
      exchange.answer = "";
      break;
    case "TEXT_MESSAGE_CONTENT":
      exchange.answer += event.delta;
      break;
    case "TOOL_CALL_START":
      if (!call) exchange.calls.push({id: event.toolCallId, tool: event.toolCallName, args: {}});
      break;
    case "TOOL_CALL_ARGS":
      call.args = parse(event.delta); // this server sends them in one piece
      break;
    case "TOOL_CALL_RESULT":
      if (call) call.result = event.content;
      break;
    case "CUSTOM":
      if (event.name === "withdrawn") exchange.answer = "";
      if (event.name === "step") exchange.steps.push(event.value);
      break;
  }
}
