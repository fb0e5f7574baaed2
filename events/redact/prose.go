package redact

import (
	"encoding/base64"
	"hash/maphash"
	"slices"
	"strings"
	"sync/atomic"
)

// A textKind says how much of a free text is suspect.
type textKind uint8

const (
	content    textKind = iota // all that has no better name
	keepingIDs                 // a request's ID, or a piece of a text that may have lost the ID's label: what looks random stays
)

// prose finds the secrets of free text that give themselves away by a name or
// a shape. Each rule returns the offset that it has dealt with the text up to.
type prose struct {
	layer
	spans []span
}

func scanProse(l layer, kind textKind) []span {
	key := maphash.Comparable(keySeed, scanned{l.text, kind})
	known := &scannedClean[key%uint64(len(scannedClean))]
	if l.parent == nil && known.Load() == key {
		return nil
	}
	p := prose{layer: l}
	p.scanURLs()
	p.scanWords()
	if kind == content {
		p.scanTokens()
	}
	spans := appendShapes(p.spans, l.text)
	if l.parent == nil && len(spans) == 0 {
		known.Store(key)
	}
	return spans
}

// scannedClean has keyed hashes of recent texts in which scanProse found nothing, since the values of headers repeat.
// That does not depend on any route's credentials, which are searched for each time.
var scannedClean [1024]atomic.Uint64

type scanned struct {
	text string
	kind textKind
}

func (p *prose) mask(start, end int) int {
	if end > start {
		p.spans = append(p.spans, span{start, end, masked})
	}
	return end
}

func (p *prose) scanWords() {
	s := p.text
	for i := 0; i < len(s); {
		end := skip(s, i, isDotted)
		if end == i {
			i++
			continue
		}
		word := s[i:end]
		if at := jwtStart(word); at >= 0 {
			p.mask(i+at, i+len(strings.TrimRight(word, ".")))
		}
		i = max(end, p.authScheme(word, end), p.assignment(i, end), p.privateKey(word, end))
	}
}

// afterScheme lists the words that follow "Bearer" in a sentence.
var afterScheme = setOf(`token tokens auth authentication authorization credential credentials
	scheme header is was or and of`)

// authScheme masks the value in "Bearer VALUE" and its like.
func (p *prose) authScheme(word string, end int) int {
	s := p.text
	bearer := strings.EqualFold(word, "bearer")
	if !bearer && !strings.EqualFold(word, "basic") && word != "NTLM" && word != "Negotiate" {
		return 0
	}
	start := skip(s, end, isSpace)
	if start == end {
		return 0
	}
	if isQuote(byteAt(s, start)) {
		start++
	}
	end = skip(s, start, func(c byte) bool { return isBase64(c) || oneOf(c, ".~%|") })
	value := strings.TrimRight(s[start:end], ".")
	padded := skip(s, start+len(value), func(c byte) bool { return c == '=' })
	next := byteAt(s, padded)
	isParameter := padded == end+1 && isPlainWord(value) && (isQuote(next) || isAlnum(next))
	if isParameter || isOutcome(value) || afterScheme[strings.ToLower(value)] || opensExplanation(s[start:], true) || !bearer && !isEncodedLogin(value) {
		return 0
	}
	return p.mask(start, padded)
}

func isEncodedLogin(s string) bool {
	plain, err := base64.RawStdEncoding.DecodeString(s)
	if err == nil && slices.Contains(plain, ':') && (!isPlainWord(s) || printable(string(plain), false) == string(plain)) {
		return true
	}
	return looksRandom(s, randomInURL)
}

// assignment masks the value in `password=VALUE`, `"token": "VALUE"` and their like.
func (p *prose) assignment(nameStart, nameEnd int) int {
	s := p.text
	op := skip(s, skip(s, nameEnd, func(c byte) bool { return isQuote(c) || c == ']' }), isBlank)
	if !oneOf(byteAt(s, op), ":=") {
		return 0
	}
	name := s[labelStart(s, nameStart, nameEnd):nameEnd]
	level := sensitivityOf(name)
	if level == harmless || isPortOrScheme(s, name, op) {
		return 0
	}
	start := skip(s, op+1, func(c byte) bool { return c == '=' || c == '>' })
	if s[op] == ':' || op > nameEnd {
		start = skip(s, start, isSpace)
	} else {
		start = skip(s, start, isBlank)
	}
	switch c := byteAt(s, start); {
	case isQuote(c):
		end := closingQuote(s, start)
		if value := s[start+1 : end]; isOutcome(value) || !namesChosenSecret(name) && isWholeExplanation(value) {
			return end
		}
		return p.mask(start+1, end)
	case c == '\\' && isQuote(byteAt(s, start+1)):
		return p.escapedString(start)
	case c == '{' || c == '[':
		end := min(closingBracket(s, start)+1, len(s))
		if isWholeExplanation(s[start:end]) {
			return end
		}
		return p.mask(start, end)
	}
	return p.bareValue(name, start, s[op] == ':', level)
}

// secondWords end the secret names that a sentence writes as two words, as "Access code".
var secondWords = setOf(`code codes phrase number key`)

// labelStart returns where the name begins whose last word is s[start:end].
func labelStart(s string, start, end int) int {
	if byteAt(s, start-1) != ' ' || !secondWords[strings.ToLower(s[start:end])] {
		return start
	}
	first := start - 1
	for isLetter(byteAt(s, first-1)) {
		first--
	}
	// In "authentication code: 407" and "token error code: 7" it is no secret.
	if label := squashed(s[first:end]); !slices.Contains(secretStems, strings.TrimSuffix(label, "s")) {
		return start
	}
	return first
}

// escapedString masks a string whose quotes are themselves escaped. Only the
// next layer can tell where it ends, so this matters when there is none.
func (p *prose) escapedString(start int) int {
	if p.depth() < maxLayers {
		return 0
	}
	return p.mask(start, len(p.text))
}

// errorOpeners begin the next link of an error chain, as in
// "Storage.getCookies: context deadline exceeded".
var errorOpeners = setOf(`context connection dial read write use eof unexpected websocket cdp i/o
	no not cannot can't could must is has does contains the too signature internal browser target`)

// beginsMessage reports whether the word s[start:end], after a name and a colon, is no value of that name.
func beginsMessage(s, name string, start, end int, level sensitivity) bool {
	word := s[start:end]
	if level == suggestive {
		isStatus := len(word) == len("407") && oneOf(word[0], "45") && every(word, isDigit)
		if isCommon, _ := weigh(word, true); isPlainWord(word) || isStatus || isCommon && !every(word, isDigit) {
			return true
		}
	}
	return errorOpeners[strings.ToLower(word)] || opensExplanation(s[start:], namesChosenSecret(name))
}

// phraseNames end the names of the secrets that are several words, and so run to the end of the line.
var phraseNames = strings.Fields(`mnemonic passphrase seedphrase recoveryphrase recoverycodes backupcodes`)

func (p *prose) bareValue(name string, start int, afterColon bool, level sensitivity) int {
	s := p.text
	end := bareValueEnd(s, start)
	value := s[start:end]
	if name = squashed(name); afterColon && endsInAny(name, phraseNames) {
		end := until(s, start, "\r\n")
		if isWholeExplanation(s[start:end]) {
			return end
		}
		return p.mask(start, end)
	}
	if isOutcome(value) || afterColon && beginsMessage(s, name, start, end, level) {
		return 0
	}
	if afterColon && (strings.HasSuffix(name, "cookie") || strings.HasSuffix(name, "authorization")) {
		return p.mask(start, until(s, start, "\r\n")) // a header line
	}
	p.mask(start, end)
	if every(value, isDotted) {
		return start // it may announce a secret in its turn: "token: Bearer VALUE"
	}
	return end
}

// isPortOrScheme tells "auth.example.com:443" and "oauth://" from assignments.
func isPortOrScheme(s, name string, op int) bool {
	end := skip(s, op+1, isDigit)
	isPort := end > op+1 && end-op <= len(":65535") && !isAlnum(byteAt(s, end))
	return s[op] == ':' && (strings.HasPrefix(s[op:], "://") ||
		strings.Contains(name, ".") && (isPort || sensitivityOf(name[strings.LastIndexByte(name, '.'):]) == harmless))
}

// bareValueEnd finds the end of an unquoted value: white space, the next
// parameter, or the punctuation of the sentence around it.
func bareValueEnd(s string, start int) int {
	end := start
	for ; end < len(s) && !isSpace(s[end]); end++ {
		if s[end] == '&' && byteAt(s, skip(s, end+1, isDotted)) == '=' {
			break
		}
		if s[end] == '=' && isQuote(byteAt(s, end+1)) && isAlnum(byteAt(s, end+2)) {
			end = min(closingQuote(s, end+1), len(s)-1)
		}
	}
	return start + len(strings.TrimRight(s[start:end], `,;.:)]}"'`))
}

// closingBracket returns the offset of the bracket that closes s[open], or len(s).
func closingBracket(s string, open int) int {
	depth := 0
	for i := open; i < len(s); i++ {
		switch s[i] {
		case '\\':
			i++
		case '"', '\'', '`':
			i = closingQuote(s, i)
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return len(s)
}

// privateKey masks a PEM private key from its first line to its last.
func (p *prose) privateKey(word string, end int) int {
	if !strings.HasPrefix(word, "KEY-----") || !strings.HasSuffix(p.text[:end-len(word)], "PRIVATE ") {
		return 0
	}
	start := end - len(word) + len("KEY-----")
	body, _, closed := strings.Cut(p.text[start:], "KEY-----")
	if !closed {
		return p.mask(start, len(p.text))
	}
	return p.mask(start, start+len(body)+len("KEY-----"))
}
