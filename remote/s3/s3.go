// Package s3 pushes to and pulls from a bucket of Amazon S3, or of anything that speaks its protocol.
package s3

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync/atomic"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/remote"
	"github.com/tempcache/tempcache/remote/internal/address"
	"github.com/tempcache/tempcache/remote/internal/latest"
)

const amazon = "https://s3.amazonaws.com"

type store struct {
	core           *minio.Core
	name           string
	bucket, prefix string // which is empty, or ends in a slash
	pointer        atomic.Pointer[latest.Copy]
}

// New returns the store at s3://[KEY:SECRET@]BUCKET/PREFIX[?endpoint=URL&region=NAME]. It does not connect yet.
//
// The endpoint defaults to AWS_ENDPOINT_URL_S3, AWS_ENDPOINT_URL or Amazon's, and
// the region to AWS_REGION, AWS_DEFAULT_REGION or the bucket's. Credentials come from
// the URL, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or a profile in ~/.aws. Without
// any, requests are anonymous. No instance's metadata service is asked.
func New(rawURL string) (remote.Destination, error) {
	u, err := address.Parse(rawURL, "s3")
	if err != nil {
		return nil, err
	}
	if err := s3utils.CheckValidBucketName(u.Host); err != nil || u.Port() != "" {
		return nil, errors.New("s3:// must be followed by a bucket's name; a server other than Amazon's goes in ?endpoint=URL or AWS_ENDPOINT_URL")
	}
	query, err := url.ParseQuery(u.RawQuery)
	rawEndpoint := cmp.Or(query.Get("endpoint"), os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), amazon)
	region := cmp.Or(query.Get("region"), os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"))
	query.Del("endpoint")
	if query.Del("region"); err != nil || len(query) > 0 { // A misspelt endpoint must not lead to Amazon.
		return nil, errors.New("an s3:// address has only the options endpoint and region")
	}
	endpoint, err := address.Parse(rawEndpoint, "http", "https")
	if err != nil || endpoint.User != nil || strings.Trim(endpoint.Path, "/") != "" {
		return nil, errors.New("the S3 endpoint must be http://HOST[:PORT] or https://HOST[:PORT]")
	}

	s := &store{name: address.Show(u), bucket: u.Host, prefix: strings.TrimPrefix(strings.Trim(u.Path, "/")+"/", "/")}
	if rawEndpoint != amazon {
		s.name += " at " + endpoint.Host
	}
	s.core, err = minio.NewCore(endpoint.Host, &minio.Options{
		Creds: credentialsOf(u.User), Secure: endpoint.Scheme == "https", Region: region,
		MaxRetries: 1, // That is, one try. Pushing and pulling make more, on any store.
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

func credentialsOf(user *url.Userinfo) *credentials.Credentials {
	if user != nil {
		secret, _ := user.Password()
		return credentials.NewStaticV4(user.Username(), secret, "")
	}
	return credentials.NewChainCredentials([]credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}})
}

func (s *store) String() string { return s.name }

func (s *store) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	var options minio.GetObjectOptions
	known := s.pointer.Load()
	if name == remote.Pointer && known != nil {
		_ = options.SetMatchETagExcept(known.ETag) // Without a tag, the request is a plain one.
	}
	body, info, _, err := s.core.GetObject(ctx, s.bucket, s.prefix+name, options)
	switch {
	case known != nil && name == remote.Pointer && minio.ToErrorResponse(err).StatusCode == http.StatusNotModified:
		return known.Open(), nil
	case err != nil || name != remote.Pointer:
		return body, explain(err)
	}
	if known, err = latest.Read(body); err != nil {
		return nil, err
	}
	known.ETag = info.ETag
	s.pointer.Store(known)
	return known.Open(), nil
}

func (s *store) Write(ctx context.Context, name string, data []byte) error {
	options := minio.PutObjectOptions{CacheControl: "no-cache", SendContentMd5: true, DisableContentSha256: true, DisableMultipart: true}
	if _, isBlob := blob.ParseName(name); isBlob {
		options.CacheControl = "max-age=31536000, immutable"
	}
	_, err := s.core.Client.PutObject(ctx, s.bucket, s.prefix+name, bytes.NewReader(data), int64(len(data)), options)
	return explain(err)
}

func (s *store) List(ctx context.Context, prefix string) (files []remote.File, err error) {
	for object := range s.core.ListObjectsIter(ctx, s.bucket, minio.ListObjectsOptions{Prefix: s.prefix + prefix}) {
		if object.Err != nil {
			return nil, explain(object.Err)
		}
		files = append(files, remote.File{Name: strings.TrimPrefix(object.Key, s.prefix), Size: object.Size, Written: object.LastModified})
	}
	return files, ctx.Err() // The listing just stops when ctx ends.
}

func (s *store) Remove(ctx context.Context, name string) error {
	return explain(s.core.RemoveObject(ctx, s.bucket, s.prefix+name, minio.RemoveObjectOptions{}))
}

// explain leaves out the server's message, which may repeat the request.
func explain(err error) error {
	response, ok := errors.AsType[minio.ErrorResponse](err)
	if !ok {
		return address.Hide(err)
	}
	answer := fmt.Sprintf("the server answered %d %.40q", response.StatusCode, response.Code)
	switch {
	case response.Code == minio.NoSuchBucket:
		return errors.New("the bucket does not exist")
	case response.StatusCode == http.StatusNotFound:
		return fmt.Errorf("%w: %s", fs.ErrNotExist, answer)
	case response.StatusCode == http.StatusForbidden:
		return fmt.Errorf("%w: %s; check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY", fs.ErrPermission, answer)
	}
	return errors.New(answer)
}
