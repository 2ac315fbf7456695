//! Values that each executor is sent once.

use std::any::Any;
use std::ops::Deref;
use std::sync::{Arc, Weak};

use bytes::Bytes;
use firesteel_engine::{
    BlockId, CachedObject, Claim, Driver, Error, ErrorKind, Eviction, RddId, Result, TaskEnv,
};
use parking_lot::Mutex;

use crate::allocator::thread_net_bytes;
use crate::plan::Application;
use crate::ship::{Handle, IsHandle, Shippable, Travel, keep_with_recipe};
use crate::{Context, codec};

const PIECE_BYTES: usize = 4 << 20;

/// The bytes of a broadcast, in either front. They are freed everywhere when this is dropped.
#[derive(Debug)]
pub struct SharedBytes {
    claim: Claim,
    driver: Weak<Driver>,
}

impl SharedBytes {
    /// Puts the bytes in the driver's block manager.
    pub fn new(application: &Application, bytes: Bytes) -> Result<Arc<Self>> {
        let driver = application.driver();
        let claim = driver.claim();
        let pieces = bytes.chunks(PIECE_BYTES).map(|piece| bytes.slice_ref(piece)).collect();
        driver.put_block(&claim, BlockId::broadcast(claim.id()), pieces)?;
        Ok(Arc::new(Self { claim, driver: Arc::downgrade(driver) }))
    }

    /// What tasks ask for it by.
    pub fn id(&self) -> RddId {
        self.claim.id()
    }

    /// The bytes, in the driver.
    pub fn read(&self) -> Result<Vec<u8>> {
        concat(
            self.id(),
            self.driver.upgrade().and_then(|driver| driver.block(BlockId::broadcast(self.id()))),
        )
    }

    /// The bytes, in a task. Its executor fetches them if it has not yet.
    pub fn fetch(task: &TaskEnv, id: RddId) -> Result<Vec<u8>> {
        concat(id, task.block(BlockId::broadcast(id))?)
    }

    /// Frees the executors' copies, which are fetched again if they are needed.
    pub fn unpersist(&self) {
        self.driver.upgrade().inspect(|driver| driver.free_copies(self.id()));
    }

    /// Frees the driver's copy too.
    pub fn destroy(&self) {
        self.driver.upgrade().inspect(|driver| driver.free(self.id()));
    }
}

fn concat(id: RddId, pieces: Option<impl Iterator<Item = Result<Bytes>>>) -> Result<Vec<u8>> {
    let mut pieces = pieces.ok_or_else(|| {
        Error::new(ErrorKind::InvalidArgument, format!("broadcast {id} has been destroyed"))
            .hint("unpersist it instead, and keep its context running")
    })?;
    pieces.try_fold(Vec::new(), |mut all, piece| {
        piece.map(|piece| all.extend_from_slice(&piece)).map(|()| all)
    })
}

/// A value that each executor fetches and decodes once, and that all its tasks then share.
///
/// A closure may capture it, and it derefs to the value. It is freed when the last handle is
/// dropped, along with the last RDD whose closures hold one.
///
/// ```
/// # let sc = firesteel::Context::new("local[2]")?;
/// let names = sc.broadcast(vec!["zero".to_owned(), "one".to_owned()])?;
/// let lengths = sc.parallelize([1, 0], 2).map(move |index: usize| names[index].len());
/// assert_eq!(lengths.collect()?, [3, 4]);
/// # Ok::<(), firesteel::Error>(())
/// ```
pub struct Broadcast<T: Shippable>(Handle<Shared<T>>);

struct Shared<T> {
    /// The id means something only in the application with this number.
    identity: (u64, RddId),
    value: Arc<T>,
    /// Only the driver's handles have this.
    bytes: Option<Arc<SharedBytes>>,
}

/// The value in an executor's block manager. If it is evicted, it is decoded again.
struct Decoded<T>(Arc<T>);

impl<T: Shippable> CachedObject for Decoded<T> {
    fn pieces(&self) -> u32 {
        0
    }

    fn encode(&self, _: u32) -> Result<Bytes> {
        Err(Error::internal("an executor was asked for its decoded broadcast"))
    }
}

impl<T: Shippable> Travel for Shared<T> {
    fn pack(&self) -> Result<Vec<u8>> {
        self.bytes.iter().for_each(|bytes| keep_with_recipe(bytes.clone()));
        codec::to_bytes(&self.identity)
    }

    fn unpack(bytes: &[u8]) -> Result<Self> {
        let identity @ (application, id) = codec::from_bytes(bytes)?;
        let task = Application::own_task(application, "a broadcast")?;
        let block = BlockId::decoded_broadcast(id);
        let find = || {
            let object = task.object(block)?;
            Some((&*object as &dyn Any).downcast_ref::<Decoded<T>>()?.0.clone())
        };
        let decode = || {
            static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
            let _turn = ONE_AT_A_TIME.lock();
            if let Some(value) = find() {
                return Ok(value);
            }
            let before = thread_net_bytes();
            let value: Arc<T> = Arc::new(codec::from_bytes(&SharedBytes::fetch(&task, id)?)?);
            let bytes = (thread_net_bytes() - before).max(0) as u64;
            // Tasks need the value whether there is room for it or not.
            task.reserve(block, bytes)?;
            task.put_object(block, Arc::new(Decoded(value.clone())), bytes, Eviction::Drop);
            Ok(value)
        };
        Ok(Self { identity, value: find().map_or_else(decode, Ok)?, bytes: None })
    }
}

impl Context {
    /// Makes a [`Broadcast`].
    pub fn broadcast<T: Shippable>(&self, value: T) -> Result<Broadcast<T>> {
        self.0.driver().check_running()?;
        let bytes = SharedBytes::new(&self.0, codec::to_bytes(&value)?.into())?;
        let identity = (self.0.number(), bytes.id());
        Ok(Broadcast(Handle::new(Shared { identity, value: Arc::new(value), bytes: Some(bytes) })))
    }
}

impl<T: Shippable> Broadcast<T> {
    /// Frees the executors' copies now. They are fetched again if a later job needs them.
    pub fn unpersist(&self) {
        self.0.bytes.iter().for_each(|bytes| bytes.unpersist());
    }

    /// Frees all copies now. Later jobs that need the value fail.
    pub fn destroy(self) {
        self.0.bytes.iter().for_each(|bytes| bytes.destroy());
    }
}

impl<T: Shippable> Clone for Broadcast<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Shippable> Deref for Broadcast<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.0.value
    }
}

impl<T: Shippable> IsHandle for Broadcast<T> {
    type View = T;

    #[inline]
    fn view(&self) -> &T {
        self
    }
}
