package markdown

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func TestRender(t *testing.T) {
	const away = ` rel="noreferrer noopener" target="_blank"`
	for source, want := range map[string]string{
		"# Plan\r\n\r\n**See** #12 and `#13`\r\nnow":   `<h3>Plan</h3><p><strong>See</strong> <a href="/n/12">#12</a> and <code>#13</code><br>now</p>`,
		"<script>a</script>\n\nb <i>c</i> <!-- d -->":  `<p>&lt;script&gt;a&lt;/script&gt;</p><p>b &lt;i&gt;c&lt;/i&gt; &lt;!-- d --&gt;</p>`,
		"![map](https://example.com/a.png)":            `<p><a href="https://example.com/a.png"` + away + `>Picture: map</a></p>`,
		"[a](javascript:b) [c](/seats) <mailto:d@e.f>": `<p>a (javascript:b) c (/seats) mailto:d@e.f</p>`,
		"See https://example.com/1.":                   `<p>See <a href="https://example.com/1"` + away + `>https://example.com/1</a>.</p>`,
		"- [x] done\n- [ ] not":                        `<ul><li><input checked="" disabled="" type="checkbox"> done</li><li><input disabled="" type="checkbox"> not</li></ul>`,
		"|a|\n|-:|\n|b|":                               `<table><thead><tr><th align="right">a</th></tr></thead><tbody><tr><td align="right">b</td></tr></tbody></table>`,
	} {
		equal(t, source, strings.ReplaceAll(string(Render(source, true)), "\n", ""), want)
	}
	equal(t, "another tracker's number", Render("See #275", false), "<p>See #275</p>\n")
	many := strings.Repeat
	for _, knot := range []string{
		many("[a](", 30_000), many("> ", 30_000), many("- ", 30_000), many(many("*a **b ", 500)+"\n\n", 50),
		many("|a", 100) + "\n" + many("|-", 100) + "\n" + many("a\n", 1000), "[a]: http://b/" + many("c", 10_000) + many("\n\n[a]", 1000),
	} {
		equal(t, "whether a knot of "+knot[:8]+" stays plain", strings.HasPrefix(string(Render(knot, true)), `<p class="words">`), true)
	}
}

var ownTag = regexp.MustCompile(`^(?:/?(?:p|br|hr|h[3-6]|ul|ol|li|em|strong|del|code|pre|blockquote|table|thead|tbody|tr|th|td)|/a|p class="words"|ol start="\d+"|t[hd] align="\w+"|` +
	`code class="language-[^"]*"|input (?:checked="" )?disabled="" type="checkbox"|a href="/n/\d+"|a href="(?i:https?)://[^"]+" rel="noreferrer noopener" target="_blank")>`)

// Whatever is written, each tag in the result is one of the renderer's own.
func FuzzRender(f *testing.F) {
	for _, s := range []string{"<img src=x>", "[a](https://b/\"c d=e)", "```\"><b>\n#1", "[a][b]\n\n[b]: data:x 'c'", "![a ![b](c)](http://d)", "\t#1 (#2)\n> #3", strings.Repeat("> ", 30) + "<b>"} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, source string) {
		for _, tag := range strings.Split(string(Render(source, true)), "<")[1:] {
			equal(t, "whether <"+tag+" is the renderer's", ownTag.MatchString(tag), true)
		}
	})
}

func TestOnlyWebAddressesAreLinks(t *testing.T) {
	for address, want := range map[string]bool{
		"https://example.com/pull/1?a=b#c": true, "HTTP://example.com": true,
		"javascript:alert(1)": false, " javascript:alert(1)": false, "javascript://example.com/%0Aalert(1)": false, "data:text/html,x": false,
		"//example.com": false, "/seats": false, "file:///etc/passwd": false, "https:": false, "https://example.com and more": false,
		"https://example.com/\u202egnp.exe": false, "mailto:a@example.com": false,
	} {
		equal(t, "whether "+address+" is a link", IsWeb(address), want)
	}
	equal(t, "the mentions", fmt.Sprint(Mentions("#1 (#22), not a#3, #4ff or #.")), "[{ 1} { ( 22} {), not a#3, #4ff or #. }]")
}

// Splitting at mentions loses and invents no text.
func FuzzMentions(f *testing.F) {
	for _, s := range []string{"see #12, #13.", "#", "##1", "#1#2", "(#0)", "\xff #9"} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		var joined strings.Builder
		for _, p := range Mentions(s) {
			if joined.WriteString(p.Text); p.N != "" {
				joined.WriteString("#" + p.N)
			}
			equal(t, "what is no digit in a mention", strings.Trim(p.N, "0123456789"), "")
		}
		equal(t, "the text", joined.String(), s)
	})
}
