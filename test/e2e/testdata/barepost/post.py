"""The least that a hook in Python can be: it posts its input to a URL with a token."""
import sys
import urllib.request

headers = {"Content-Type": "application/json", "Authorization": "Bearer " + sys.argv[2]}
urllib.request.urlopen(urllib.request.Request(sys.argv[1], sys.stdin.buffer.read(), headers))
