// Markdown from a model or a document. It is drawn from its tokens, so its HTML stays text and no picture is loaded.

import {html} from "./state.js";

// "2**3 + 2**4", "__init__.py", "C:\temp\*.txt" and "5~10, 20~30" stay as they are written.
// Here `false` leaves the text to marked, and `undefined` keeps it text.
marked.use({
  breaks: true,
  tokenizer: {
    emStrong: (text, _, before) => text.startsWith("_") || /[\w)*]/.test(before ?? "") ? undefined : false,
    del: text => text.startsWith("~~") ? false : undefined,
    url(text) { // Chinese puts no space after an address
      const [address] = text.match(/^(?:https?:|www\.)[^\s，。；：！？、（）「」]+(?=[，。；：！？、（）「」])/) ?? [];
      return address ? marked.Tokenizer.prototype.url.call(this, address) : false;
    },
  },
  extensions: [{
    name: "bold", // Markdown's own rule expects spaces around it, which "增长**50%**以上" lacks
    level: "inline",
    tokenizer(text, before) {
      const [raw, inside] = text.match(/^\*\*([^\s*](?:[^*\n]*[^\s*])?)\*\*(?!\*)/) ?? [];
      const isInAWord = /[\w)*]/.test(before.at(-1)?.raw.at(-1) ?? "");
      if (raw && !isInAWord) return {type: "strong", raw, text: inside, tokens: this.lexer.inlineTokens(inside)};
    },
  }],
});

const TAGS = {paragraph: "p", blockquote: "blockquote", strong: "strong", em: "em", del: "del", heading: "h3"};

// `citation` draws a number such as "[1]".
export function Markdown({text, citation = piece => piece}) {
  const all = tokens => tokens.map(one);
  const cell = (tag, {tokens, align}) => html`<${tag} align=${align}>${all(tokens)}<//>`;

  function one(token) {
    if (token.type in TAGS) return html`<${TAGS[token.type]}>${all(token.tokens)}<//>`;
    switch (token.type) {
      case "text":
        return token.tokens ? all(token.tokens) : token.raw.split(/(\[\d+\])/).map((piece, n) => n % 2 ? citation(piece) : piece);
      case "space":
        return null;
      case "br":
      case "hr":
        return html`<${token.type} />`;
      case "checkbox":
        return token.checked ? "☑ " : "☐ ";
      case "codespan":
        return html`<code>${token.text}</code>`;
      case "code":
        return html`<pre tabindex="0"><code>${token.text}</code></pre>`;
      case "list":
        return html`<${token.ordered ? "ol" : "ul"} start=${token.start || null}>${token.items.map(item => html`<li>${all(item.tokens)}</li>`)}<//>`;
      case "table":
        return html`<table tabindex="0">
          <thead><tr>${token.header.map(each => cell("th", each))}</tr></thead>
          <tbody>${token.rows.map(row => html`<tr>${row.map(each => cell("td", each))}</tr>`)}</tbody>
        </table>`;
      case "link":
        if (!/^(?:https?|mailto):/i.test(token.href)) return token.raw;
        return html`<a href=${token.href} title=${token.href} target="_blank" rel="noopener noreferrer">${all(token.tokens)}</a>`;
      default:
        if (/^<br ?\/?>$/i.test(token.raw)) return html`<br />`; // a table's cell has no other way
        return token.block || token.type === "def" ? html`<p class="passage">${token.raw}</p>` : token.raw;
    }
  }

  return html`<div class="answer">${all(marked.lexer(text))}</div>`;
}
