// Package markdown renders a need's description. Its HTML has no markup of the
// author's and loads nothing: tags stay text, and a picture becomes a link.
package markdown

import (
	"html/template"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/renderer/html"
	gtext "github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"dispatchroom/internal/text"
)

// IsWeb reports whether someone's words are an address that is safe to link.
func IsWeb(s string) bool {
	u, err := url.Parse(s)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" && !strings.ContainsAny(s, ` \`) && s == text.Line(s)
}

// A Phrase is a stretch of text, followed by the number of the post that it names next, if any.
type Phrase struct{ Text, N string }

// Mentions splits text at each mention of a post, such as #12.
func Mentions(s string) (all []Phrase) {
	const most = 200 // links in one text
	from := 0
	for i := 0; i < len(s) && len(all) < most; i++ {
		if s[i] != '#' || i > 0 && !strings.ContainsRune(" \n\t(", rune(s[i-1])) {
			continue
		}
		end := len(s) - len(strings.TrimLeft(s[i+1:], "0123456789"))
		if end > i+1 && (end == len(s) || strings.ContainsRune(" \n\t).,:;!?'", rune(s[end]))) {
			all, from = append(all, Phrase{s[from:i], s[i+1 : end]}), end
		}
	}
	return append(all, Phrase{Text: s[from:]})
}

var converter = sync.OnceValue(func() goldmark.Markdown {
	// Without the parsers of HTML, a tag is text like any other.
	blocks := slices.DeleteFunc(parser.DefaultBlockParsers(), func(p util.PrioritizedValue) bool { return p.Value == parser.NewHTMLBlockParser() })
	inlines := slices.DeleteFunc(parser.DefaultInlineParsers(), func(p util.PrioritizedValue) bool { return p.Value == parser.NewRawHTMLParser() })
	return goldmark.New(
		goldmark.WithParser(parser.NewParser(
			parser.WithBlockParsers(blocks...), parser.WithInlineParsers(inlines...), parser.WithParagraphTransformers(parser.DefaultParagraphTransformers()...))),
		goldmark.WithExtensions(
			extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute)), extension.Strikethrough, extension.Linkify, extension.TaskList),
		goldmark.WithRendererOptions(html.WithHardWraps(), renderer.WithNodeRenderers(util.Prioritized(links{}, 0))),
	)
})

// Render returns Markdown as HTML. With mentions, #12 links to that post.
func Render(source string, mentions bool) template.HTML {
	source = text.Clean(source)
	var out bounded
	if !tangled(source) {
		md, bytes := converter(), []byte(source)
		doc := md.Parser().Parse(gtext.NewReader(bytes))
		adapt(doc, bytes, mentions)
		if md.Renderer().Render(&out, bytes, doc) == nil {
			return template.HTML(out.html.String())
		}
	}
	return template.HTML(`<p class="words">` + template.HTMLEscapeString(source) + `</p>`)
}

var deepNesting = regexp.MustCompile(`(?m)^(?:[ \t]*(?:>|[-+*][ \t]|\d+[.)][ \t])){24}`)

// tangled reports whether parsing a text could take seconds or gigabytes. The marks in a paragraph
// are matched in pairs, and each line of a table gets as many cells as its widest.
func tangled(source string) bool {
	const mostPairs, mostCells = 10_000_000, 30_000
	var pairs, cells int64
	for paragraph := range strings.SplitSeq(source, "\n\n") {
		var marks, lines, columns int64
		for _, mark := range "*_[`~<" {
			marks += int64(strings.Count(paragraph, string(mark)))
		}
		for line := range strings.Lines(paragraph) {
			lines, columns = lines+1, max(columns, int64(strings.Count(line, "|")))
		}
		pairs, cells = pairs+marks*marks, cells+lines*columns
	}
	return pairs > mostPairs || cells > mostCells || deepNesting.MatchString(source)
}

// bounded refuses more HTML than a page should have. One long address can be named by any number of short links.
type bounded struct{ html strings.Builder }

func (b *bounded) Write(p []byte) (int, error) {
	const most = 2 << 20
	if b.html.Len() > most {
		return 0, io.ErrShortWrite
	}
	return b.html.Write(p)
}

// adapt ranks a description's headings below the page's, and finds its mentions.
func adapt(parent ast.Node, source []byte, mentions bool) {
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		switch node := node.(type) {
		case *ast.Heading:
			node.Level = min(node.Level+2, 6)
		case *ast.Link, *ast.Image, *ast.CodeSpan:
			continue
		case *ast.Text:
			if mentions {
				linkMentions(node, source)
			}
		}
		adapt(node, source, mentions)
	}
}

// A mention is a link to a post of the room.
type mention struct {
	ast.BaseInline
	n string
}

var kindMention = ast.NewNodeKind("Mention")

func (*mention) Kind() ast.NodeKind              { return kindMention }
func (m *mention) Dump(source []byte, level int) { ast.DumpHelper(m, source, level, nil, nil) }

// linkMentions moves the start of a text, through its last mention, into nodes before it.
func linkMentions(node *ast.Text, source []byte) {
	parent, rest := node.Parent(), &node.Segment
	for _, phrase := range Mentions(string(rest.Value(source))) {
		if phrase.N != "" {
			end := rest.Start + len(phrase.Text)
			parent.InsertBefore(parent, node, ast.NewTextSegment(rest.WithStop(end)))
			parent.InsertBefore(parent, node, &mention{n: phrase.N})
			rest.Start = end + len("#"+phrase.N)
		}
	}
}

// links renders all that has an address. Only one on the web is linked; any other is shown.
type links struct{}

func (l links) RegisterFuncs(r renderer.NodeRendererFuncRegisterer) {
	for _, kind := range []ast.NodeKind{ast.KindLink, ast.KindImage, ast.KindAutoLink, kindMention} {
		r.Register(kind, l.render)
	}
}

func (links) render(w util.BufWriter, source []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
	var address, label, opens, closes string
	switch node := node.(type) {
	case *mention:
		opens = `<a href="/n/` + node.n + `">#` + node.n + `</a>`
	case *ast.Link:
		address = string(util.URLEscape(node.Destination, true))
	case *ast.Image:
		address, label = string(util.URLEscape(node.Destination, true)), "Picture: "
	case *ast.AutoLink:
		address, label = string(node.URL(source)), string(node.Label(source))
	}
	escape := template.HTMLEscapeString
	if opens += escape(label); IsWeb(address) {
		opens, closes = `<a href="`+escape(address)+`" rel="noreferrer noopener" target="_blank">`+opens, "</a>"
	} else if address != "" && address != label {
		closes = " (" + escape(address) + ")"
	}
	if !entering {
		opens = closes
	}
	_, err := w.WriteString(opens)
	return ast.WalkContinue, err
}
