package terms

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Folded text has two separators.
const (
	wordEnd = ' '
	partEnd = '_' // between the parts of one word, as in getUserProfile
)

// unspaced are the scripts in which no space marks the end of a word, or in Korean that of a stem.
var unspaced = []*unicode.RangeTable{
	unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Bopomofo, unicode.Yi,
	unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar,
	unicode.Tai_Le, unicode.New_Tai_Lue, unicode.Tai_Tham, unicode.Tai_Viet, unicode.Javanese, unicode.Balinese,
}

// plainLetters spells the letters that people type as others, and that Unicode does not decompose.
var plainLetters = map[rune]string{
	'ß': "ss", 'æ': "ae", 'œ': "oe", 'þ': "th", 'ø': "o", 'ł': "l", 'đ': "d", 'ð': "d", 'ħ': "h", 'ŧ': "t", 'ŋ': "n", 'ĸ': "k",
	'ə': "e", 'ɛ': "e", 'ɔ': "o", 'ɓ': "b", 'ɗ': "d", 'ɖ': "d", 'ƙ': "k", 'ƴ': "y", 'ƒ': "f", 'ɨ': "i", 'ʉ': "u",
	'\u05da': "\u05db", '\u05dd': "\u05de", '\u05df': "\u05e0", '\u05e3': "\u05e4", '\u05e5': "\u05e6", // Hebrew final forms
	'\u0671': "\u0627", '\u0629': "\u0647", '\u0649': "\u064a", '\u06cc': "\u064a", '\u06a9': "\u0643", // Arabic and Persian variants
}

// A class is what a character does in a text.
type class int

const (
	separator class = iota
	joiner          // divides a word into parts
	ignored         // an accent, an optional vowel mark, or something invisible
	mark            // part of the character before it
	whole           // a word by itself
	digit
	upper
	lower // also a letter that has no case
)

func classOf(r rune) class {
	switch {
	case 'a' <= r && r <= 'z':
		return lower
	case 'A' <= r && r <= 'Z':
		return upper
	case '0' <= r && r <= '9':
		return digit
	case r == '_' || r == '-' || r == '.' || r == '\'':
		return joiner
	case r < utf8.RuneSelf || r == '\u200b':
		return separator
	case strings.ContainsRune("’ʼʻ·‐\u200c", r):
		return joiner
	case r == '\u3099' || r == '\u309a', '\u1161' <= r && r <= '\u11ff': // kana's voicing; the rest of a Korean syllable
		return mark
	case r == '\u0640', unicode.In(r, unicode.Cf, unicode.Variation_Selector): // the first only stretches an Arabic word
		return ignored
	case unicode.IsMark(r) && unicode.In(r, unicode.Inherited, unicode.Arabic, unicode.Hebrew, unicode.Syriac, unicode.Cyrillic):
		return ignored
	case unicode.IsMark(r):
		return mark
	case unicode.IsDigit(r):
		return digit
	case !unicode.IsLetter(r) && !unicode.IsNumber(r):
		return separator
	case r == 'ー' || r == '〆' || unicode.In(r, unspaced...):
		return whole
	case unicode.IsUpper(r):
		return upper
	}
	return lower
}

// Fold appends the words of a text to b, each followed by a space. An underscore stands between the parts of a word.
func Fold(b []byte, text string) []byte {
	f := folder{out: b, splitsCase: true}
	return f.fold(text)
}

type folder struct {
	out        []byte
	splitsCase bool

	// Of the word so far.
	last, beforeLast class // separator if there is no such character
	lastAt           int   // where the last character starts in out
	latin            bool  // the last character is a Latin letter or a digit
	joined           bool  // a joiner has come since
}

func (f *folder) fold(text string) []byte {
	text = norm.NFKD.String(text)
	for i, r := range text {
		if 'a' <= r && r <= 'z' && f.last == lower && f.latin && !f.joined {
			f.out = append(f.out, byte(r)) // most of any text
			continue
		}
		switch c := classOf(r); c {
		case ignored:
		case separator:
			f.endWord()
		case joiner:
			if f.joined {
				f.endWord()
			}
			f.joined = f.last != separator
		case mark:
			if f.last != separator && !f.joined {
				f.out = utf8.AppendRune(f.out, r)
			}
		default:
			f.add(r, c, text[i:])
		}
	}
	f.endWord()
	return f.out
}

func (f *folder) endWord() {
	if f.last != separator {
		f.out = append(f.out, wordEnd)
	}
	f.last, f.beforeLast, f.joined = separator, separator, false
}

// add appends a letter or digit, after whatever divides it from the last. The rest of the text starts with it.
func (f *folder) add(r rune, c class, rest string) {
	latin := r < utf8.RuneSelf || c == digit || unicode.Is(unicode.Latin, r)
	switch {
	case f.last == separator:
	case c == whole || f.last == whole, f.joined && c == digit && f.last == digit: // 1.10 is not 110
		f.endWord()
	case f.joined, latin != f.latin, f.splitsCase && c == upper && f.last == lower:
		f.out = append(f.out, partEnd)
		f.last = separator
	case f.splitsCase && c == lower && f.last == upper && (f.beforeLast == upper || f.beforeLast == digit) && !isPluralEnding(rest):
		f.out = slices.Insert(f.out, f.lastAt, partEnd) // HTTPServer, S3Bucket
	}
	f.beforeLast, f.last, f.lastAt = f.last, c, len(f.out)
	f.latin, f.joined = latin, false
	f.out = appendPlain(f.out, r, c)
}

// isPluralEnding reports whether a text starts with the s of "URLs".
func isPluralEnding(text string) bool {
	after, isS := strings.CutPrefix(text, "s")
	next, _ := utf8.DecodeRuneInString(after)
	return isS && !unicode.IsLower(next)
}

func appendPlain(b []byte, r rune, c class) []byte {
	if r < utf8.RuneSelf {
		return append(b, byte(unicode.ToLower(r)))
	}
	if c == digit {
		zero := r // each script's digits stand in a row, from 0 to 9
		for unicode.IsDigit(zero - 1) {
			zero--
		}
		return append(b, '0'+byte((r-zero)%10))
	}
	r = unicode.ToLower(unicode.ToUpper(r)) // by way of the capital, ı becomes i and ς becomes σ
	if plain, ok := plainLetters[r]; ok {
		return append(b, plain...)
	}
	return utf8.AppendRune(b, r)
}
