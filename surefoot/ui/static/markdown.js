// Markdown from a model or a document. Its HTML stays text, and its pictures are not loaded.

const escaped = text => Object.assign(document.createElement("i"), {textContent: text}).innerHTML;
marked.use({
  breaks: true,
  // "2*3*4" is a product and "5~10, 20~30" are ranges. Here `false` leaves it to marked, and `undefined` keeps it text.
  tokenizer: {
    emStrong: (text, _, before) => /^\*+[\d(]/.test(text) && /[\d)]/.test(before ?? "") ? undefined : false,
    del: text => text.startsWith("~~") ? false : undefined,
  },
  renderer: {
    html: ({text}) => escaped(text),
    image: ({raw}) => escaped(raw),
    text: token => token.escaped && !token.tokens ? escaped(token.text) : false,
    checkbox: ({checked}) => checked ? "☑ " : "☐ ",
  },
});
// Markdown does not close bold text between Chinese punctuation and a character, as in "**注意：**这里".
const chineseBold = {
  name: "chineseBold",
  level: "inline",
  tokenizer(text) {
    const [raw, inside] = text.match(/^\*\*([^*\n]*[：，。！？；）”」])\*\*/) ?? [];
    if (raw) return {type: "strong", raw, text: inside, tokens: this.lexer.inlineTokens(inside)};
  },
};
marked.use({extensions: [chineseBold]});
const ALLOWED = {
  ALLOWED_TAGS: "p br hr h1 h2 h3 h4 h5 h6 ul ol li blockquote pre code em strong del a table thead tbody tr th td".split(" "),
  ALLOWED_ATTR: ["href", "start", "align"],
  ADD_URI_SAFE_ATTR: ["start", "align"],
  ALLOWED_URI_REGEXP: /^(?:https?|mailto):/i,
  RETURN_DOM_FRAGMENT: true,
};

export function addMarkdown(parent, text) {
  const box = add(parent, "div", "", {className: "answer"});
  box.append(DOMPurify.sanitize(marked.parse(text), ALLOWED));
  for (const link of box.querySelectorAll("a")) {
    Object.assign(link, {target: "_blank", rel: "noopener noreferrer", title: link.href});
  }
  return box;
}
