// A node that keeps registers in memory, and does something of interest to a test when it reads one of a few keys.
package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"math/rand"
	"os"
	"time"
)

var hoard [][]byte

//go:noinline
func spin() {
	for {
	}
}

//go:noinline
func recurse(depth int) int { return recurse(depth+1) + 1 }

func useFiles() []any {
	before, _ := os.ReadDir(".")
	os.MkdirAll("data/old", 0o755)
	os.WriteFile("data/new", []byte("hello"), 0o644)
	os.Rename("data/new", "data/log")
	file, _ := os.OpenFile("data/log", os.O_RDWR|os.O_APPEND, 0)
	file.WriteString(" world")
	file.Truncate(9)
	part := make([]byte, 3)
	file.ReadAt(part, 6)
	folder, _ := os.Open("data")
	_, missing := os.Stat("data/new")
	_, twice := os.OpenFile("data/log", os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o644)
	_, outside := os.ReadFile("/etc/passwd")
	whole, _ := os.ReadFile("data/log")
	temporary, _ := os.MkdirTemp("", "")
	return []any{len(before), string(part), string(whole), file.Sync(), folder.Sync(), errors.Is(missing, fs.ErrNotExist),
		errors.Is(twice, fs.ErrExist), outside != nil, temporary != "", os.Remove("data") != nil, os.RemoveAll("data")}
}

func trick(key int) {
	switch key {
	case 100:
		log.Print("about to fail")
		var empty []int
		fmt.Println(empty[key])
	case 101:
		spin()
	case 102:
		for {
			hoard = append(hoard, make([]byte, 8<<20))
		}
	case 103:
		recurse(0)
	case 104:
		log.Fatal(useFiles())
	case 105:
		start, ticks := time.Now(), 0
		go func() {
			for range time.Tick(300 * time.Millisecond) {
				ticks++
			}
		}()
		time.Sleep(time.Second)
		log.Fatal(start.Year(), ticks, time.Since(start).Round(100*time.Millisecond))
	case 106:
		order := ""
		for letter := range map[string]bool{"a": true, "b": true, "c": true, "d": true} {
			order += letter
		}
		log.Fatal(order, rand.Int())
	case 107:
		for {
			fmt.Println(`{"src":"n1","dest":"n1","body":{}}`)
		}
	}
}

func main() {
	log.SetFlags(0)
	values := map[any]any{}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var message struct {
			Src, Dest string
			Body      struct {
				Type  string
				MsgID int `json:"msg_id"`
				Txn   [][3]any
			}
		}
		json.Unmarshal(lines.Bytes(), &message)
		body := map[string]any{"type": message.Body.Type + "_ok", "in_reply_to": message.Body.MsgID}
		for at, op := range message.Body.Txn {
			if op[0] == "w" {
				values[op[1]] = op[2]
			} else if op[0] == "r" {
				trick(int(op[1].(float64)))
				message.Body.Txn[at][2] = values[op[1]]
			}
			body["txn"] = message.Body.Txn
		}
		json.NewEncoder(os.Stdout).Encode(map[string]any{"src": message.Dest, "dest": message.Src, "body": body})
	}
}
