"""Sessions, and all that a person can do to their context.

docs/architecture.md has the words that users meet. The code also uses these:

extract, digest         Summaries that need no model: the usual one, and the saver's.
spared                  Protected, or restored by an undo, and so left alone by the autopilot.
block, bundle           One message of the injection; one in which a neighbour carries our text.
charge, break           What a provider counted for one request; one that was billed afresh for what
                        the cache had.
round                   A reply with its results, or a message that stands alone. Edits take whole
                        rounds, which the manual calls whole steps.
exchange                One call with its result.
place, position, gap    An index in the branch; one in the view; the point between two places.
run                     Ids or indexes that follow each other, stored as the two ends.
fingerprint             The hash by which a message is recognised. Its column is `digest`.
preamble                The system prompt and the tool schemas, where they travel apart from the
                        messages.
arrival                 What a hook sent, in terms of the log. Its loose nodes are those that it did
                        not say it kept.
stand-in, imposed       A message that a harness's own compaction put in place of others; such an
                        edit, which may cover anything.
placeholder             What a client sends for a value that cannot travel.
bare twin               A reply without its signed reasoning. Its id is the reply's, negated.
draft, carrier          An edit before it is queued; the one in a group whose summary is the
                        handoff.
terms, move             How much a handoff keeps; one handoff or clip in the autopilot's answer to a
                        full window.
manners                 What a provider asks of the order of messages.
landmark                A message by which a fold is found again in a rewritten history.
gauge                   The check, as an edit lands, that it still fits and saves.
handed                  Given to the harness: an edit that awaits its word, or the last item of the
                        last request.
opening                 A handoff has been handed, and its window has no number yet.
tolerated               Tokens past its trigger that the autopilot lets be.
screened, digested, noticedHow far triage, the saver and the budget notices have come.
anchor, aside           The item that a block stays behind; a block with the working note or a
                        notice.
mark                    The wording by which our own text is known. Copied text that has one is
                        defused.
voice, quote            Whose words a part holds; the person's words, an instruction or a skill, as
                        a summary carries it.
agenda                  The quotes, the goal and the open todos, read from the branch.
past, deed              What a summary is written from; one call in it, with what came of it.
outline, ledger         The dashboard's index of the view; past requests, replayed from their
                        splices.
journal, memo           A step's transactions; what it leaves in the session's row for the next
                        step.
launch, desk            One gateway with its agent; the part of the relay that our tools, `/ctx` and
                        the status line ask.
origin, trail           What a request says of its session; the hash of a conversation's last
                        messages.
tariff, tally           A model's dollars for each kind of token; the sum of charges that have one
                        tariff.
billing, review         What a session's next charge is explained by; what its tools have cost.
pointer                 A harness's answer that a file or skill is already above.
writer                  Of a session, the client that holds it. Of a summary, who wrote it. Both are
                        names in the API.
window size             The tokens that the model can take. The hook's field is `window`.
log file, log folder    What an import reads: a file, or one session in a database; a folder of
                        them.
stamp, bookmark         What tells that a log file is unchanged; where the import of a grown one
                        goes on.
"""
