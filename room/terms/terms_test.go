package terms

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
)

// Each text with the queries that find it and those that do not, separated by bars.
var cases = []struct{ text, finds, misses string }{
	{"Add a rate limiter", "LIMIT rate|rate-limit", "limiter-rate|rate missing|imiter|ratelimit"},
	{"Fix the login", "fix|logi", "log|fi"},
	{"authentication", "authent|authentication", "authenx|authentications"},
	{"this or that", `"this" OR (that*`, ""},
	{"this", "", `this OR that|NOT that|* " -`},

	{"Two bugs, as fixes to the APIs and userIDs show", "bug|fix|api|apis|id|ids|user", "a|is|ds|fi|bu"},
	{"Take the buses", "bus", "bu"},
	{"call getUserProfile()", "profile|getuserprofile|user profile|getUserProfile|GETUSER|userprofile|get_user_profile|get", "etuser|use|getprofile|callget"},
	{"get_user_profile and dry-run", "profile|getuserprofile|getUserProfile|user profile|user_profile|dryrun|dry-run|run", "getprofile"},
	{"HTTPServer, S3Bucket, XMLÉcole", "http|server|httpserver|http-server|s3|bucket|ecole|xml", "pserver"},
	{"on github and GitLab", "GitHub|gitlab|lab", "hub"},
	{"see src/userProfile/schema.sql", "schema.sql|profile|src/userprofile|userprofile/schema|sql", "src/schema"},
	{"Node.js 1.10, don’t wait...stop", "nodejs|node.js|js|1.10|dont|don't", "110|waitstop"},
	{"commit 4f2a91c", "4f2a|4F2A91C", "91|2a91"},

	{"Café in der Straße", "cafe STRASSE|cafe\u0301|STRAẞE", ""},
	{"Łódź Søren Đặng Ærø œuvre ılık İzmir Þór Ħamrun", "lodz|ŁÓDŹ|soren|dang|aero|oeuvre|ilik|izmir|thor|hamrun", ""},
	{"lodz", "Łódź", ""},
	{"ΟΔΟΣ Ёлка", "οδος|οδός|елка", ""},
	{"ＡＰＩ　１２３ ﾊﾞｸﾞ ﬁle", "api|123|バグ|file", "ハク"},
	{"⚠️warning 1️⃣ 👩‍💻code hy\u00adphen \u200fmark one\u200btwo", "warning|1|code|hyphen|mark|two", "onetwo"},
	{"ログイン画面を修正する", "画面|ログイン", "面画|ロクイン"},
	{"ユーザーIDが重複する", "ユーザー|ID|ユーザーID|重複|ﾕｰｻﾞｰ", "ユーサー"},
	{"本番でtimeoutが発生", "timeout|本番で", ""},
	{"葛\U000E0100城市的API接口", "葛城|api|接口", ""},
	{"로그인에서 API를 키가 버그를", "로그인|api|키|버그|버그를", "로그이|그버"},
	{"แก้บั๊กloginแล้ว", "บั๊ก|login|แก้", "แล่ว"},
	{"ຂ້ອຍມັກພາສາລາວ", "ພາສາ|ລາວ", "ສາພາ"},
	{"ខ្ញុំចូលចិត្តភាសាខ្មែរ។", "ភាសា|ខ្មែរ", "សាភា"},
	{"မြန်မာဘာသာစကား", "ဘာသာ|စကား", "သာဘာ"},
	{"كَتَبَ أحمد مدرســة ٤٠٤ الAPI", "كتب|کتب|احمد|مدرسه|404|api", "كتاب"},
	{"می\u200cخواهم", "میخواهم|خواهم|می خواهم", ""},
	{"שָׁלוֹם עולמי", "שלום|עולם", "שלם"},
	{"किताब ४२", "किताब|42", "कताब"},
}

func split(queries string) []string {
	return strings.FieldsFunc(queries, func(r rune) bool { return r == '|' })
}

func TestMatches(t *testing.T) {
	for _, c := range cases {
		for want, queries := range map[bool]string{true: c.finds + "|" + c.text, false: c.misses} {
			for _, query := range split(queries) {
				if got := checkShortCuts(t, c.text, query); got != want {
					t.Errorf("%q in %q, folded to %q: got %v", query, c.text, Fold(nil, c.text), got)
				}
			}
		}
	}
}

func TestKeysAreFewAndDistinct(t *testing.T) {
	for text, want := range map[string]string{
		"the bugs, the authentication": "the bug bugs auth authen authentica",
		"getUserProfile":               "get getu getuse getuserpro user userpr userprofil prof profil",
		"画面の画面":                        "画 面 の",
	} {
		if got := strings.Join(Keys(Fold(nil, text)), " "); got != want {
			t.Errorf("%s: %s", text, got)
		}
	}
	if got := Parse("Authentic bug/BUG").Keys(); !slices.Equal(got, []string{"authen", "bug"}) {
		t.Errorf("the query's keys are %q", got)
	}
}

// checkShortCuts reports whether a text matches, and holds the index and RulesOut to losing no match.
func checkShortCuts(t *testing.T, text, query string) bool {
	t.Helper()
	q, folded := Parse(query), Fold(nil, text)
	indexed := Keys(folded)
	for _, key := range slices.Concat(indexed, q.Keys()) {
		splits := func(r rune) bool { return r < utf8.RuneSelf && (r < 'a' || r > 'z') && (r < '0' || r > '9') }
		if key == "" || !utf8.ValidString(key) || strings.ContainsFunc(key, splits) {
			t.Fatalf("the key %q of %q or %q is not one token", key, text, query)
		}
	}
	if !q.Matches(folded) {
		return false
	}
	if len(q.Keys()) == 0 || slices.ContainsFunc(q.Keys(), func(key string) bool { return !slices.Contains(indexed, key) }) {
		t.Fatalf("the index would not find %q, by %q, in %q, under %q", query, q.Keys(), text, indexed)
	}
	if doc, err := json.Marshal(text); err == nil && q.RulesOut(doc) {
		t.Fatalf("%q was ruled out in %q", query, text)
	}
	return true
}

// The queries are stretches of the text, respelled, so that many of them match.
func TestMatchingTextHasTheQuerysKeys(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	ascii := strings.Split("a|b|s|es|x|ID|Bug|user|HTTP|Profile|7|42|_|-|.|'|/| | |\n", "|")
	all := append(strings.Split("é|ß|Ł|ı|ﬁ|ー|ザ|画|버|를|ก|\u0e34|ك|\u064e|\u0640|ם|٤|ि|\u0301|\ufe0f|\u200c|⚠|\xff", "|"), ascii...)
	respellings := []func(string) string{strings.ToLower, strings.ToUpper, strings.NewReplacer("_", "", "-", "", ".", "").Replace, strings.NewReplacer(" ", "-").Replace}
	const rounds = 30_000
	matched := 0
	for round := range rounds {
		alphabet := [][]string{ascii, all}[round%2]
		bits := make([]string, 1+rng.IntN(12))
		for i := range bits {
			bits[i] = alphabet[rng.IntN(len(alphabet))]
		}
		from := rng.IntN(len(bits))
		stretch := []rune(strings.Join(bits[from:], ""))
		query := respellings[rng.IntN(len(respellings))](string(stretch[:1+rng.IntN(len(stretch))]))
		if checkShortCuts(t, strings.Join(bits, ""), query) {
			matched++
		}
	}
	if matched < rounds/4 {
		t.Errorf("only %d of %d queries matched", matched, rounds)
	}
}

func FuzzQuery(f *testing.F) {
	for _, c := range cases {
		f.Add(c.text, strings.Split(c.finds, "|")[0])
	}
	f.Fuzz(func(t *testing.T, text, query string) {
		checkShortCuts(t, text, query)
		checkShortCuts(t, text, text)
	})
}
