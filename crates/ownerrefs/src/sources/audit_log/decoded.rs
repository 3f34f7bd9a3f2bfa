//! What the decoder of a vendor's log returns.

/// What a vendor's record holds.
pub enum Decoded {
    /// An audit event, in JSON.
    Event(String),
    /// Something else that the vendor logs in the same place.
    Unrelated,
}
