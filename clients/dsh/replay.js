// Rewriting the surface from some node on, which is how replies and results come back.
//
// A marker and the copies are appended first. One last event hides the old nodes and the marker,
// so a crash at any point loses nothing, and a marker that still shows means "unfinished".
import {callsOf} from './surface.js'
import {APPEND, blank, fresh, Writer} from './writer.js'

/** Only inside an open step: DSH does not load a reply that stands outside one. */
export function replay(ctx, session, {first, messages}, {turn, step}) {
  const {nodes} = session.surface
  const old = first === undefined ? [] : nodes.slice(nodes.indexOf(first))
  const marker = session.append('user/message', blank({replaying: true}), APPEND)
  const calls = new Map()
  for (const message of messages.map(fresh)) {
    if (message.role === 'user') session.append('user/message', message, APPEND)
    else if (message.role === 'tool') {
      const callId = message.toolCallId
      const result = {turn, step, message: {...message, source: {kind: 'tool', callId}}}
      session.append('tool/result', result, {...APPEND, sourceEventSeqs: [calls.get(callId)]})
    } else {
      session.append('assistant/message', {turn, step, stream: [], message}, APPEND)
      for (const {id, name, arguments: given} of callsOf(message)) {
        calls.set(id, session.append('tool/call', {turn, step, callId: id, name, arguments: given}).seq)
      }
    }
  }
  new Writer(ctx, session, turn).hide([...old, marker.seq], step)
}

/** Hides the copies of a replay that a crash cut short. The server will ask for it again. */
export function rollBack(ctx, session, turn) {
  const {nodes} = session.surface
  const marker = nodes.find(seq => session.eventAt(seq).data.source?.replaying)
  if (marker === undefined) return
  let end = marker
  while (end < session.seq && session.eventAt(end).type !== 'step/end') end++
  const rest = nodes.slice(nodes.indexOf(marker))
  const after = rest.findIndex(seq => seq > end)
  new Writer(ctx, session, turn).swap({seqs: after < 0 ? rest : rest.slice(0, after)})
}
