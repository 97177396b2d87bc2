"""What a ticket's entries add up to. `fold` builds a `TicketState`, which is made of one part for each lifetime."""
