// A strictly serializable store as a Maelstrom node: every transaction is an entry in a Raft log.
//
// Building with -ldflags "-X main.bug=NAME" plants a bug:
//
//	reply-before-sync   entries are acknowledged and counted without an fsync
//	stale-leader-reads  a leader answers read-only transactions from its own state
//	vote-ignores-log    a vote is granted to a candidate whose log is behind
package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand"
	"os"
	"slices"
	"time"
)

var bug string

const (
	heartbeat   = 100 * time.Millisecond
	minElection = 300 * time.Millisecond
	// The most entries that a follower is sent beyond those it has acknowledged.
	window = 64
)

// Txn holds micro-operations as JSON text: function, key and value.
type Txn [][3]json.RawMessage

type RequestID struct {
	Client string `json:"client"`
	MsgID  int64  `json:"id"`
}

type Request struct {
	RequestID
	Via string `json:"via"` // The node that the client asked.
	Txn Txn    `json:"txn"`
}

type Entry struct {
	Term    int      `json:"term"`
	Request *Request `json:"request,omitempty"` // Nil in a new leader's no-op.
}

// A Record in the file sets the term and the vote, and replaces all but the first Keep entries of the log.
type Record struct {
	Term    int     `json:"term"`
	Vote    string  `json:"vote"`
	Keep    int     `json:"keep"`
	Entries []Entry `json:"entries"`
}

type Message struct {
	Src  string `json:"src"`
	Dest string `json:"dest"`
	Body Body   `json:"body"`
}

// Body has the fields of every type of message. Log indexes start at 1, so an index is also the length of a prefix.
type Body struct {
	Type      string   `json:"type"`
	MsgID     int64    `json:"msg_id,omitempty"`
	InReplyTo *int64   `json:"in_reply_to,omitempty"`
	NodeID    string   `json:"node_id,omitempty"`
	NodeIDs   []string `json:"node_ids,omitempty"`
	Txn       Txn      `json:"txn,omitempty"`
	Code      int      `json:"code,omitempty"`
	Text      string   `json:"text,omitempty"`
	Request   *Request `json:"request,omitempty"`
	Term      int      `json:"term,omitempty"`
	Index     int      `json:"index,omitempty"`
	IndexTerm int      `json:"index_term,omitempty"`
	Entries   []Entry  `json:"entries,omitempty"`
	Commit    int      `json:"commit,omitempty"`
	RetryFrom int      `json:"retry_from,omitempty"`
}

// Progress is what a leader knows of one follower.
type Progress struct {
	prev  int // The next append starts after this index.
	sent  int // The last index sent.
	match int // The last index acknowledged.
}

type Node struct {
	id    string
	peers []string

	term int
	vote string
	log  []Entry

	file      *os.File
	savedTerm int
	savedVote string
	savedLog  int // How long a prefix of the log is in the file.

	leader   string
	votes    map[string]bool // Nil unless a candidate.
	progress map[string]*Progress
	deadline time.Time // Of a leader's next heartbeat, or anyone else's next election.

	commit  int
	applied int
	values  map[string]json.RawMessage
	done    map[RequestID]bool
	pending []*Request // This node's clients' requests that have no answer yet.

	outbox bytes.Buffer
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func checksum(data []byte) string {
	return fmt.Sprintf("%08x", crc32.ChecksumIEEE(data))
}

// load replays the file, whose lines are a checksum and a Record, up to the first damaged line.
func (n *Node) load() {
	var err error
	n.file, err = os.OpenFile(n.id+".raft", os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o644)
	check(err)
	data, err := io.ReadAll(n.file)
	check(err)
	intact := 0
	for {
		line, _, whole := bytes.Cut(data[intact:], []byte("\n"))
		if !whole || len(line) < 8 || string(line[:8]) != checksum(line[8:]) {
			break
		}
		var record Record
		check(json.Unmarshal(line[8:], &record))
		n.term, n.vote = record.Term, record.Vote
		n.log = append(n.log[:min(record.Keep, len(n.log))], record.Entries...)
		intact += len(line) + 1
	}
	// The cut must be durable before anything is appended, or a second crash could bring old records back.
	check(n.file.Truncate(int64(intact)))
	check(n.file.Sync())
	n.savedTerm, n.savedVote, n.savedLog = n.term, n.vote, len(n.log)
}

func (n *Node) save() {
	ballotChanged := n.term != n.savedTerm || n.vote != n.savedVote
	if !ballotChanged && n.savedLog == len(n.log) {
		return
	}
	data, err := json.Marshal(Record{n.term, n.vote, n.savedLog, n.log[n.savedLog:]})
	check(err)
	_, err = fmt.Fprintf(n.file, "%s%s\n", checksum(data), data)
	check(err)
	if ballotChanged || bug != "reply-before-sync" {
		check(n.file.Sync())
	}
	n.savedTerm, n.savedVote, n.savedLog = n.term, n.vote, len(n.log)
}

// send only queues: nothing leaves before flush has saved the state that it depends on.
func (n *Node) send(dest string, body Body) {
	check(json.NewEncoder(&n.outbox).Encode(Message{n.id, dest, body}))
}

func (n *Node) flush() {
	n.save()
	if n.leader == n.id {
		n.advanceCommit()
		for _, peer := range n.peers {
			// Each of these sends moves `sent` forward, so repeated answers cannot multiply messages.
			if p := n.progress[peer]; p.sent < min(len(n.log), p.prev+window) {
				n.replicate(peer)
			}
		}
	}
	n.applyCommitted()
	_, err := n.outbox.WriteTo(os.Stdout)
	check(err)
}

func (n *Node) termAt(index int) int {
	if index < 1 || index > len(n.log) {
		return 0
	}
	return n.log[index-1].Term
}

func (n *Node) majority() int {
	return (len(n.peers)+1)/2 + 1
}

func (n *Node) postponeElection() {
	n.deadline = time.Now().Add(minElection + time.Duration(rand.Int63n(int64(minElection))))
}

func (n *Node) onDeadline() {
	if n.leader == n.id {
		n.deadline = time.Now().Add(heartbeat)
		for _, peer := range n.peers {
			n.replicate(peer)
		}
		return
	}
	n.term++
	n.vote, n.leader, n.votes = n.id, "", map[string]bool{}
	n.postponeElection()
	for _, peer := range n.peers {
		n.send(peer, Body{Type: "request_vote", Term: n.term, Index: len(n.log), IndexTerm: n.termAt(len(n.log))})
	}
	n.countVote(n.id)
}

func (n *Node) onRequestVote(candidate string, body Body) {
	lastTerm := n.termAt(len(n.log))
	upToDate := body.IndexTerm > lastTerm || body.IndexTerm == lastTerm && body.Index >= len(n.log)
	if (n.vote == "" || n.vote == candidate) && (upToDate || bug == "vote-ignores-log") {
		n.vote = candidate
		n.postponeElection()
		n.send(candidate, Body{Type: "vote", Term: n.term})
	}
}

func (n *Node) countVote(voter string) {
	if n.votes == nil {
		return
	}
	n.votes[voter] = true
	if len(n.votes) < n.majority() {
		return
	}
	n.progress = map[string]*Progress{}
	for _, peer := range n.peers {
		n.progress[peer] = &Progress{prev: len(n.log)}
	}
	// Entries of earlier terms commit only behind one of this term.
	n.log = append(n.log, Entry{Term: n.term})
	n.deadline = time.Now().Add(heartbeat)
	n.setLeader(n.id)
}

func (n *Node) setLeader(leader string) {
	if n.leader == leader {
		return
	}
	n.leader, n.votes = leader, nil
	// The last leader may have dropped these. If it did not, the second copy is skipped when applied.
	for _, request := range slices.Clone(n.pending) {
		n.submit(request)
	}
}

func (n *Node) replicate(peer string) {
	p := n.progress[peer]
	p.sent = min(len(n.log), p.prev+window)
	n.send(peer, Body{
		Type: "append", Term: n.term, Index: p.prev, IndexTerm: n.termAt(p.prev),
		Entries: n.log[p.prev:p.sent], Commit: n.commit,
	})
}

func (n *Node) onAppend(leader string, body Body) {
	n.setLeader(leader)
	n.postponeElection()
	if n.termAt(body.Index) != body.IndexTerm {
		// Go back to the end of a short log, or to before the whole term that conflicts.
		from := min(body.Index, len(n.log))
		for from > 0 && n.termAt(from) == n.termAt(body.Index) {
			from--
		}
		n.send(leader, Body{Type: "append_refused", Term: n.term, Index: body.Index, RetryFrom: from})
		return
	}
	index := body.Index
	for _, entry := range body.Entries {
		// Only a conflict cuts the log: a late append must not remove entries that came after it.
		if n.termAt(index+1) != entry.Term {
			n.log = append(n.log[:index], entry)
			n.savedLog = min(n.savedLog, index)
		}
		index++
	}
	n.commit = max(n.commit, min(body.Commit, index))
	n.send(leader, Body{Type: "append_ok", Term: n.term, Index: index})
}

func (n *Node) onAppendAnswer(peer string, body Body) {
	if n.leader != n.id {
		return
	}
	p := n.progress[peer]
	if body.Type == "append_ok" {
		p.match, p.prev = max(p.match, body.Index), max(p.prev, body.Index)
	} else if body.Index == p.prev {
		// A refusal of any other index is an old one.
		p.prev, p.sent = body.RetryFrom, body.RetryFrom
	}
}

func (n *Node) advanceCommit() {
	matches := []int{n.savedLog}
	for _, peer := range n.peers {
		matches = append(matches, n.progress[peer].match)
	}
	slices.Sort(matches)
	if index := matches[len(matches)-n.majority()]; n.termAt(index) == n.term {
		n.commit = max(n.commit, index)
	}
}

// submit passes a request to the leader, which must be known.
func (n *Node) submit(request *Request) {
	writes := slices.ContainsFunc(request.Txn, func(op [3]json.RawMessage) bool { return string(op[0]) != `"r"` })
	switch {
	case n.leader != n.id:
		n.send(n.leader, Body{Type: "forward", Request: request})
	case !writes && bug == "stale-leader-reads":
		n.execute(request)
	default:
		n.log = append(n.log, Entry{n.term, request})
	}
}

func (n *Node) applyCommitted() {
	// A planted bug can leave the log shorter than the commit index.
	for ; n.applied < min(n.commit, len(n.log)); n.applied++ {
		if request := n.log[n.applied].Request; request != nil && !n.done[request.RequestID] {
			n.done[request.RequestID] = true
			n.execute(request)
		}
	}
}

func (n *Node) execute(request *Request) {
	result := *request
	result.Txn = slices.Clone(request.Txn)
	for i, op := range result.Txn {
		key := string(op[1])
		switch value := n.values[key]; string(op[0]) {
		case `"r"`:
			result.Txn[i][2] = value
		case `"w"`:
			n.values[key] = op[2]
		case `"append"`:
			if value == nil {
				n.values[key] = fmt.Appendf(nil, "[%s]", op[2])
			} else {
				n.values[key] = fmt.Appendf(nil, "%s,%s]", value[:len(value)-1], op[2])
			}
		}
	}
	if request.Via == n.id {
		n.answer(&result)
	} else if n.leader == n.id {
		// The follower would get the same result by itself, but only after the next append.
		n.send(request.Via, Body{Type: "result", Request: &result})
	}
}

func (n *Node) answer(result *Request) {
	if i := slices.IndexFunc(n.pending, func(r *Request) bool { return r.RequestID == result.RequestID }); i >= 0 {
		n.pending = slices.Delete(n.pending, i, i+1)
		n.send(result.Client, Body{Type: "txn_ok", InReplyTo: &result.MsgID, Txn: result.Txn})
	}
}

func (n *Node) handle(message Message) {
	src, body := message.Src, message.Body
	if body.Term > n.term {
		if n.leader == n.id {
			n.postponeElection()
		}
		n.term, n.vote, n.leader, n.votes = body.Term, "", "", nil
	}
	if body.Term != 0 && body.Term < n.term {
		if body.Type == "append" || body.Type == "request_vote" {
			n.send(src, Body{Type: "newer_term", Term: n.term})
		}
		return
	}
	switch body.Type {
	case "init":
		n.id = body.NodeID
		n.peers = slices.DeleteFunc(body.NodeIDs, func(id string) bool { return id == n.id })
		n.load()
		n.postponeElection()
		n.send(src, Body{Type: "init_ok", InReplyTo: &body.MsgID})
	case "txn":
		if n.leader == "" {
			n.send(src, Body{Type: "error", InReplyTo: &body.MsgID, Code: 11, Text: "no leader"})
			return
		}
		request := &Request{RequestID{src, body.MsgID}, n.id, body.Txn}
		n.pending = append(n.pending, request)
		n.submit(request)
	case "forward":
		// Anyone else stays silent. An error would be a false promise, as another copy may have reached a leader.
		if n.leader == n.id {
			n.submit(body.Request)
		}
	case "result":
		n.answer(body.Request)
	case "request_vote":
		n.onRequestVote(src, body)
	case "vote":
		n.countVote(src)
	case "append":
		n.onAppend(src, body)
	case "append_ok", "append_refused":
		n.onAppendAnswer(src, body)
	}
}

func main() {
	inbox := make(chan Message, 256)
	go func() {
		lines := bufio.NewScanner(os.Stdin)
		lines.Buffer(nil, 1<<30)
		for lines.Scan() {
			var message Message
			check(json.Unmarshal(lines.Bytes(), &message))
			inbox <- message
		}
		os.Exit(0)
	}()

	n := &Node{values: map[string]json.RawMessage{}, done: map[RequestID]bool{}}
	n.handle(<-inbox)
	timer := time.NewTimer(time.Until(n.deadline))
	for {
		n.flush()
		timer.Reset(time.Until(n.deadline))
		select {
		case message := <-inbox:
			n.handle(message)
		case <-timer.C:
		}
		// Messages that are already here share one fsync.
		for queued := len(inbox); queued > 0; queued-- {
			n.handle(<-inbox)
		}
		if !time.Now().Before(n.deadline) {
			n.onDeadline()
		}
	}
}
