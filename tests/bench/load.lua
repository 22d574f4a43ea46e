-- Posts the file named by BODY, and prints the result as JSON.
wrk.method = "POST"
wrk.body = io.open(os.getenv("BODY")):read("*a")

function done(summary, latency)
  local errors = summary.errors
  io.write(string.format('{"requests": %d, "failed": %d, "median": %f, "p99": %f}\n', summary.requests,
    errors.status + errors.timeout + errors.connect + errors.read + errors.write,
    latency:percentile(50) / 1000, latency:percentile(99) / 1000))
end
