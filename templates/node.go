// A Percolator as a Maelstrom node: snapshot isolation over lin-kv, which is atomic on one row, and lin-tso.
// Put your own code in its place: percolab needs only the JSON lines on stdin and stdout.
package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"math/rand"
	"os"
	"slices"
	"sync"
	"time"
)

const (
	// The CommitTs of a rollback record. A real one is above its StartTs, so never 0.
	rolledBack = 0
	// A lock's owner is taken for dead after this many looks. A wrong guess costs an abort, never safety.
	patience    = 10
	lookEvery   = 30 * time.Millisecond
	resendEvery = 250 * time.Millisecond
)

// A Value is a number, a list or null. It stays JSON text, as only an append has to look inside.
type Value = json.RawMessage

type Lock struct {
	StartTs int64 `json:"startTs"`
	Primary int64 `json:"primary"` // The key whose row decides whether the transaction committed.
	Value   Value `json:"value"`
}

type Write struct {
	StartTs  int64 `json:"startTs"`
	CommitTs int64 `json:"commitTs"`
	Value    Value `json:"value"`
}

// Every unlock adds a Write, so a Row never repeats and a late copy of a cas cannot match.
type Row struct {
	Lock   *Lock   `json:"lock"`
	Writes []Write `json:"writes"` // Newest first.
	stored Value   // The row as it was read, for the next cas.
}

func read(key int64) Row {
	row := Row{stored: call("lin-kv", Body{Type: "read", Key: &key}).Value}
	if row.stored == nil {
		row.stored = Value("null")
	}
	check(json.Unmarshal(row.stored, &row))
	return row
}

// A false from cas proves nothing, as another copy of the request may have been applied: read the row again.
func cas(key int64, from, to Row) bool {
	return call("lin-kv", Body{Type: "cas", Key: &key, From: from.stored, To: &to, Create: true}).Type == "cas_ok"
}

func timestamp() int64 {
	return call("lin-tso", Body{Type: "ts"}).Ts
}

// readPastLocks reads a row once it has no lock that blocks.
func readPastLocks(key int64, blocks func(*Lock) bool) Row {
	for looks, owner := 0, int64(-1); ; {
		row := read(key)
		if row.Lock == nil || !blocks(row.Lock) {
			return row
		}
		if row.Lock.StartTs != owner {
			looks, owner = 0, row.Lock.StartTs
		}
		if looks++; looks < patience {
			time.Sleep(lookEvery)
		} else {
			resolveLock(key, row.Lock)
		}
	}
}

func get(key, startTs int64) Value {
	// The owner of an older lock may yet commit below this snapshot.
	row := readPastLocks(key, func(lock *Lock) bool { return lock.StartTs < startTs })
	for _, write := range row.Writes {
		if write.CommitTs != rolledBack && write.CommitTs < startTs {
			return write.Value
		}
	}
	return nil
}

func prewrite(key int64, lock Lock) bool {
	for {
		row := readPastLocks(key, func(held *Lock) bool { return held.StartTs != lock.StartTs })
		// Our own lock, from a cas that seemed to fail. If it has been rolled back since, there is a record instead.
		if row.Lock != nil {
			return true
		}
		for _, write := range row.Writes {
			conflict := write.StartTs == lock.StartTs
			// Of two concurrent transactions that write a key, only the first to commit may do so.
			conflict = conflict || write.CommitTs > lock.StartTs // Remove this line to see a failure.
			if conflict {
				return false
			}
		}
		if cas(key, row, Row{Lock: &lock, Writes: row.Writes}) {
			return true
		}
	}
}

// unlock turns a transaction's lock into a write or rollback record. It gives the CommitTs of whoever did that first.
func unlock(key, startTs, commitTs int64) int64 {
	for {
		row := read(key)
		if row.Lock == nil || row.Lock.StartTs != startTs {
			for _, write := range row.Writes {
				if write.StartTs == startTs {
					return write.CommitTs
				}
			}
			return rolledBack
		}
		write := Write{StartTs: startTs, CommitTs: commitTs}
		if commitTs != rolledBack {
			write.Value = row.Lock.Value
		}
		if cas(key, row, Row{Writes: append([]Write{write}, row.Writes...)}) {
			return commitTs
		}
	}
}

// resolveLock rolls another transaction back, unless its primary has committed, and has this key follow the primary.
func resolveLock(key int64, lock *Lock) {
	commitTs := unlock(lock.Primary, lock.StartTs, rolledBack)
	if key != lock.Primary {
		unlock(key, lock.StartTs, commitTs)
	}
}

func commit(startTs int64, buffered map[int64]Value) bool {
	if len(buffered) == 0 {
		return true
	}
	var keys []int64
	for key := range buffered {
		keys = append(keys, key)
	}
	// Everyone locks in the same order, so no two transactions wait for each other.
	slices.Sort(keys)
	primary, secondaries := keys[0], keys[1:]
	for position, key := range keys {
		if !prewrite(key, Lock{StartTs: startTs, Primary: primary, Value: buffered[key]}) {
			for _, locked := range keys[:position] {
				go unlock(locked, startTs, rolledBack)
			}
			return false
		}
	}
	// The commit point. The client need not wait for the secondaries: whoever meets their locks can finish the job.
	commitTs := unlock(primary, startTs, timestamp())
	for _, key := range secondaries {
		go unlock(key, startTs, commitTs)
	}
	return commitTs != rolledBack
}

func transact(txn [][3]Value) Body {
	startTs := timestamp()
	buffered := map[int64]Value{}
	current := func(key int64) Value {
		if value, ok := buffered[key]; ok {
			return value
		}
		return get(key, startTs)
	}
	for i, op := range txn {
		var key int64
		check(json.Unmarshal(op[1], &key))
		switch string(op[0]) {
		case `"r"`:
			txn[i][2] = current(key)
		case `"w"`:
			buffered[key] = op[2]
		case `"append"`:
			if list := current(key); list == nil {
				buffered[key] = fmt.Appendf(nil, "[%s]", op[2])
			} else {
				buffered[key] = fmt.Appendf(nil, "%s,%s]", list[:len(list)-1], op[2])
			}
		}
	}
	if !commit(startTs, buffered) {
		// Code 30 promises that the transaction never takes effect, which holds because its primary can no longer commit.
		return Body{Type: "error", Code: 30, Text: "conflict"}
	}
	return Body{Type: "txn_ok", Txn: txn}
}

// The rest is Maelstrom's protocol.

type Message struct {
	Src  string `json:"src"`
	Dest string `json:"dest"`
	Body Body   `json:"body"`
}

// Body has the fields of every type of message. A number is a pointer where a 0 has to be sent.
type Body struct {
	Type      string     `json:"type"`
	MsgID     int64      `json:"msg_id,omitempty"`
	InReplyTo *int64     `json:"in_reply_to,omitempty"`
	NodeID    string     `json:"node_id,omitempty"`
	Txn       [][3]Value `json:"txn,omitempty"`
	Code      int        `json:"code,omitempty"`
	Text      string     `json:"text,omitempty"`
	Key       *int64     `json:"key,omitempty"`
	Value     Value      `json:"value,omitempty"`
	From      Value      `json:"from,omitempty"`
	To        *Row       `json:"to,omitempty"`
	Create    bool       `json:"create_if_not_exists,omitempty"`
	Ts        int64      `json:"ts,omitempty"`
}

var (
	self    string
	mutex   sync.Mutex // Guards the variables below.
	out     = json.NewEncoder(os.Stdout)
	waiting = map[int64]chan Body{}
	// Answers meant for the process before a restart may still arrive, and must not match a new request.
	lastID = rand.Int63n(1 << 40)
)

func send(dest string, body Body) {
	mutex.Lock()
	defer mutex.Unlock()
	check(out.Encode(Message{Src: self, Dest: dest, Body: body}))
}

// call asks until an answer comes. The network may duplicate a request anyway, so resending adds no new case.
func call(service string, request Body) Body {
	answer := make(chan Body, 1)
	mutex.Lock()
	lastID++
	request.MsgID = lastID
	waiting[lastID] = answer
	mutex.Unlock()
	resend := time.NewTicker(resendEvery)
	defer resend.Stop()
	for {
		send(service, request)
		select {
		case reply := <-answer:
			return reply
		case <-resend.C:
		}
	}
}

func reply(request Message, body Body) {
	body.InReplyTo = &request.Body.MsgID
	send(request.Src, body)
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func main() {
	lines := bufio.NewScanner(os.Stdin)
	lines.Buffer(nil, 1<<30)
	for lines.Scan() {
		var message Message
		check(json.Unmarshal(lines.Bytes(), &message))
		switch body := message.Body; {
		case body.Type == "init":
			self = body.NodeID
			reply(message, Body{Type: "init_ok"})
		case body.Type == "txn":
			go func() { reply(message, transact(body.Txn)) }()
		case body.InReplyTo != nil:
			mutex.Lock()
			if answer, ok := waiting[*body.InReplyTo]; ok {
				delete(waiting, *body.InReplyTo)
				answer <- body
			}
			mutex.Unlock()
		}
	}
}
