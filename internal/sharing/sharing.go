// Package sharing uses files that other programs are using too. On Unix it is
// package os.
//
// On Windows, whoever has a file open decides what others may do with it, and
// indexers, virus scanners and editors all open files for a moment. So each call
// here waits for them for two seconds, and Open forbids them nothing.
package sharing

import (
	"bytes"
	"math/rand/v2"
	"os"
	"time"
)

const patience = 2 * time.Second

// Retry calls try until it no longer fails as it would if a file were in use, or patience runs out.
func Retry(try func() error) error {
	err := try()
	if !mayPass(err) {
		return err
	}
	for start := time.Now(); mayPass(err) && time.Since(start) < patience; err = try() {
		time.Sleep(rand.N(20 * time.Millisecond)) // At random, so as not to keep step with a program that polls.
	}
	return err
}

// Open opens a file or folder for reading. Others may still write, move or remove it.
func Open(path string) (f *os.File, err error) {
	err = Retry(func() (err error) {
		f, err = open(path)
		return err
	})
	return f, err
}

// ReadFile is [os.ReadFile], through [Open].
func ReadFile(path string) ([]byte, error) {
	f, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	var data bytes.Buffer
	if info, err := f.Stat(); err == nil {
		data.Grow(int(info.Size()) + bytes.MinRead)
	}
	_, err = data.ReadFrom(f)
	return data.Bytes(), err
}

// Rename is [os.Rename].
func Rename(from, to string) error { return Retry(func() error { return os.Rename(from, to) }) }

// Remove is [os.Remove].
func Remove(path string) error { return Retry(func() error { return os.Remove(path) }) }
