import java.nio.file.Files

import scala.reflect.ClassTag

import org.apache.commons.io.FileUtils
import org.apache.spark.rdd.RDD
import org.apache.spark.storage.StorageLevel
import org.apache.spark.{HashPartitioner, SparkConf, SparkContext}

case class Item(id: Long, name: String, size: Long)

/** The cases of operators.py on JVM Spark, with the same arguments. */
object Operators {
  final val Parts = 4
  final val Patience = 600000L
  type Cases = Seq[(String, () => Long)]

  def sum(rdd: RDD[Long]): Long = rdd.fold(0L)(_ + _)
  def total[T](rdd: RDD[T])(weigh: T => Long): Long = sum(rdd.map(weigh))
  def tenths(part: Double, whole: Long): Long = math.round(10 * part / whole)
  def test(name: String)(body: => Long): (String, () => Long) = (name, () => body)

  def once(sc: SparkContext, folder: String, n: Long): Cases = {
    val numbers = sc.range(0, n, 1, Parts).map(_.toDouble).cache()
    numbers.count()
    Seq(
      test("range")(sc.range(0, n, 1, Parts).count()),
      test("textFile")(total(sc.textFile(folder, Parts))(_.length)),
      test("wholeTextFiles")(total(sc.wholeTextFiles(folder, Parts).values)(_.length)),
      test("binaryFiles")(total(sc.binaryFiles(folder, Parts).values)(_.toArray().length)),
      test("binaryRecords")(total(sc.binaryRecords(folder, 20))(_.length)),
      test("barrier")(sc.range(0, n, 1, 2).barrier().mapPartitions(all => all).count()),
      test("sum")(numbers.sum().toLong),
      test("stats")(numbers.stats().stdev.toLong),
      test("histogram")(numbers.histogram(Array(0.0, 10.0, 1000.0, n.toDouble))(2)),
      test("sumApprox")(math.round(numbers.sumApprox(Patience).getFinalValue().mean)),
      test("meanApprox")(tenths(numbers.meanApprox(Patience).getFinalValue().mean, n)))
  }

  def plain[T: ClassTag](sc: SparkContext, rdd: RDD[T], n: Long, make: Long => T, w: T => Long,
      path: () => String)(implicit order: Ordering[T]): Cases = {
    val few = sc.range(0, n / 10, 1, Parts).map(make).cache()
    val (ten, local, saved) = (sc.parallelize(few.take(10).toSeq, 1), rdd.collect(), path())
    rdd.saveAsObjectFile(saved)
    few.count()
    val greater = (a: T, b: T) => order.max(a, b)
    def kept(keep: RDD[T] => Unit): Long = {
      val copy = rdd.map(r => r)
      keep(copy)
      copy.count()
      try total(copy)(w) finally copy.unpersist()
    }
    Seq(
      test("parallelize")(total(sc.parallelize(local.toSeq, Parts))(w)),
      test("pickleFile")(total(sc.objectFile[T](saved))(w)),
      test("broadcast") {
        val table = sc.broadcast(local)
        try total(sc.range(0, Parts, 1, Parts))(_ => table.value.length) finally table.destroy()
      },
      test("map")(total(rdd)(w)),
      test("flatMap")(total(rdd.flatMap(r => Iterator(r, r)))(w)),
      test("filter")(rdd.filter(r => w(r) % 2 == 0).count()),
      test("mapPartitions")(sum(rdd.mapPartitions(_.map(w)))),
      test("mapPartitionsWithIndex")(sum(rdd.mapPartitionsWithIndex((_, all) => all.map(w)))),
      test("glom")(total(rdd.glom())(_.length)),
      test("keyBy")(sum(rdd.keyBy(w).keys)),
      test("sample")(tenths(rdd.sample(false, 0.5, 1).count().toDouble, n)),
      test("randomSplit")(rdd.randomSplit(Array(1.0, 1.0), 1).map(_.count()).sum),
      test("union")(total(rdd.union(few))(w)),
      test("coalesce")(total(rdd.coalesce(2))(w)),
      test("repartition")(total(rdd.repartition(Parts))(w)),
      test("cartesian")(total(few.cartesian(ten))(p => w(p._1) + w(p._2))),
      test("zip")(total(rdd.zip(rdd))(p => w(p._1) + w(p._2))),
      test("zipWithIndex")(sum(rdd.zipWithIndex().values)),
      test("zipWithUniqueId")(sum(rdd.zipWithUniqueId().values)),
      test("pipe")(rdd.pipe("/bin/cat").count()),
      test("distinct")(total(rdd.distinct(Parts))(w)),
      test("subtract")(total(rdd.subtract(few, Parts))(w)),
      test("intersection")(total(rdd.intersection(few))(w)),
      test("sortBy")(total(rdd.sortBy(r => r, true, Parts))(w)),
      test("groupBy")(total(rdd.groupBy((r: T) => w(r) % 1000, Parts).values)(_.size)),
      test("collect")(rdd.collect().length),
      test("toLocalIterator")(rdd.toLocalIterator.map(w).sum),
      test("take")(rdd.take((n / 2).toInt).iterator.map(w).sum),
      test("first")(w(rdd.first())),
      test("isEmpty")(if (rdd.isEmpty()) 1 else 0),
      test("takeSample")(rdd.takeSample(false, 100, 1).length),
      test("count")(rdd.count()),
      test("runJob")(sc.runJob(rdd, (all: Iterator[T]) => all.map(w).sum).sum),
      test("foreach") { val counter = sc.longAccumulator; rdd.foreach(_ => counter.add(1)); counter.sum },
      test("foreachPartition") {
        val counter = sc.longAccumulator
        rdd.foreachPartition(all => counter.add(all.map(w).sum))
        counter.sum
      },
      test("reduce")(w(rdd.reduce(greater))),
      test("treeReduce")(w(rdd.treeReduce(greater))),
      test("fold")(w(rdd.fold(make(0))(greater))),
      test("aggregate")(rdd.aggregate(0L)((s, r) => s + w(r), _ + _)),
      test("treeAggregate")(rdd.treeAggregate(0L)((s, r) => s + w(r), _ + _)),
      test("takeOrdered")(rdd.takeOrdered(100).map(w).sum),
      test("top")(rdd.top(100).map(w).sum),
      test("min")(w(rdd.min())),
      test("max")(w(rdd.max())),
      test("countByValue")(rdd.countByValue().size),
      test("countApprox")(rdd.countApprox(Patience).getFinalValue().mean.toLong),
      test("countApproxDistinct")(tenths(rdd.countApproxDistinct(0.01).toDouble, n)),
      test("cache")(kept(_.cache())),
      test("persist")(kept(_.persist(StorageLevel.DISK_ONLY))),
      test("checkpoint")(kept(_.checkpoint())),
      test("localCheckpoint")(kept(_.localCheckpoint())),
      test("saveAsTextFile") { rdd.saveAsTextFile(path()); n },
      test("saveAsPickleFile") { rdd.saveAsObjectFile(path()); n })
  }

  def keyed[T: ClassTag](sc: SparkContext, pairs: RDD[(T, T)], n: Long, make: Long => T,
      w: T => Long)(implicit order: Ordering[T]): Cases = {
    val other = sc.range(0, n / 10, 1, Parts).map(k => (make(if (k % 10 < 9) k else n + k), k))
    other.cache().count()
    val halves = (0L until n / 10).map(k => make(k) -> 0.5).toMap
    val (greater, hash) = ((a: T, b: T) => order.max(a, b), new HashPartitioner(Parts))
    val addWeight = (s: Long, r: T) => s + w(r)
    Seq(
      test("keys")(total(pairs.keys)(w)),
      test("values")(total(pairs.values)(w)),
      test("mapValues")(sum(pairs.mapValues(w).values)),
      test("flatMapValues")(total(pairs.flatMapValues(r => Iterator(r, r)).values)(w)),
      test("sampleByKey")(tenths(pairs.sampleByKey(false, halves, 1).count().toDouble, n)),
      test("partitionBy")(total(pairs.partitionBy(hash).values)(w)),
      test("reduceByKey")(total(pairs.reduceByKey(hash, greater).values)(w)),
      test("foldByKey")(total(pairs.foldByKey(make(0), hash)(greater).values)(w)),
      test("aggregateByKey")(sum(pairs.aggregateByKey(0L, hash)(addWeight, _ + _).values)),
      test("combineByKey")(sum(pairs.combineByKey(w, addWeight, (a: Long, b: Long) => a + b, hash).values)),
      test("groupByKey")(total(pairs.groupByKey(hash).values)(_.size)),
      test("reduceByKeyLocally")(pairs.reduceByKeyLocally(greater).size),
      test("countByKey")(pairs.countByKey().size),
      test("collectAsMap")(pairs.collectAsMap().size),
      test("lookup")(pairs.lookup(make(1)).size),
      test("join")(total(pairs.join(other, hash).values)(p => w(p._1) + p._2)),
      test("leftOuterJoin")(total(pairs.leftOuterJoin(other, hash).values)(_._2.getOrElse(0L))),
      test("rightOuterJoin")(total(pairs.rightOuterJoin(other, hash).values)(_._2)),
      test("fullOuterJoin")(total(pairs.fullOuterJoin(other, hash).values)(_._2.getOrElse(0L))),
      test("cogroup")(total(pairs.cogroup(other, hash).values)(g => g._1.size + g._2.size)),
      test("groupWith")(total(pairs.groupWith(other, other).values)(g => g._1.size + g._2.size + g._3.size)),
      test("subtractByKey")(total(pairs.subtractByKey(other, hash).values)(w)),
      test("sortByKey")(total(pairs.sortByKey(true, Parts).values)(w)),
      test("repartitionAndSortWithinPartitions")(
        total(pairs.repartitionAndSortWithinPartitions(hash).values)(w)))
  }

  def run(args: Array[String], cases: Cases, n: Long, records: String, keys: String = ""): Unit =
    for ((name, body) <- cases if args.length < 4 || args(3).split(",").contains(name)) {
      for (_ <- 1 to args(1).toInt) {
        val start = System.nanoTime()
        val answer = body()
        println(s"""{"operator": "$name", "records": "$records", "keys": "$keys", "size": $n, """ +
          s""""seconds": ${(System.nanoTime() - start) / 1e9}, "answer": $answer}""")
      }
    }

  def sweep[T: ClassTag: Ordering](sc: SparkContext, args: Array[String], n: Long, kind: String)(
      make: Long => T)(w: T => Long): Unit = {
    val scratch = Files.createTempDirectory("sweep").toFile
    sc.setCheckpointDir(scratch.getPath)
    val ids = sc.range(0, n, 1, Parts).map(_ * 2654435761L % n)
    def free(): Unit = sc.getPersistentRDDs.values.foreach(_.unpersist(blocking = true))
    run(args, plain(sc, ids.map(make).cache(), n, make, w, () => s"$scratch/${System.nanoTime()}"), n, kind)
    for ((keys, share) <- Seq("even" -> 0L, "skewed" -> n / 2)) {
      free()
      val pairs = ids.map(i => (make(if (i < share) 0 else i % (n / 10)), make(i)))
      pairs.cache().count()
      run(args, keyed(sc, pairs, n, make, w), n, kind, keys)
    }
    free()
    FileUtils.deleteDirectory(scratch)
  }

  object ItemOrder extends Ordering[Item] {
    def compare(a: Item, b: Item): Int =
      if (a.id != b.id) a.id.compare(b.id)
      else if (a.name != b.name) a.name.compare(b.name)
      else a.size.compare(b.size)
  }

  def main(args: Array[String]): Unit = {
    val conf = new SparkConf().setAppName("sweep")
      .set("spark.serializer", "org.apache.spark.serializer.KryoSerializer")
      .registerKryoClasses(Array(classOf[Item], classOf[Array[Item]]))
    val sc = new SparkContext(conf)
    implicit val items: Ordering[Item] = ItemOrder
    try for (n <- args(2).split(",").map(_.toLong)) {
      run(args, once(sc, s"${args(0)}/$n", n), n, "")
      sweep[Long](sc, args, n, "int")(i => i)(r => r)
      sweep[String](sc, args, n, "string")(i => f"record-$i%012d")(_.last.toLong)
      sweep[(Long, String)](sc, args, n, "tuple")(i => (i, s"n${i % 100}"))(_._1)
      sweep[Item](sc, args, n, "object")(i => Item(i, s"n${i % 100}", i % 7))(_.id)
    } finally sc.stop()
  }
}
