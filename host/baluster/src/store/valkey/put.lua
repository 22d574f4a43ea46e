-- Caches an answer unless the server would then be over three quarters full. The rest is for
-- budgets, which a full server would refuse or evict.
local memory = redis.pcall('INFO', 'memory')
if type(memory) == 'string' then
  local used = tonumber(string.match(memory, 'used_memory:(%d+)')) or 0
  local most = tonumber(string.match(memory, 'maxmemory:(%d+)')) or 0
  if most > 0 and used + #ARGV[1] > most * 0.75 then
    return
  end
end
redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
